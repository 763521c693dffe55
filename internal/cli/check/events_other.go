//go:build !linux

package check

// Only Linux has perf's events.

func canCountCycles() bool { return false }

func canCountTime() bool { return false }
