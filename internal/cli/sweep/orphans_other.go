//go:build !linux

package sweep

// Only Linux can adopt a command's descendants.

func adoptOrphans() {}
func killOrphans()  {}
