//go:build !linux

package check

func canCount(bool) bool { return false }
