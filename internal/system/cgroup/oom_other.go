//go:build !linux

package cgroup

// OOMWitness returns nothing: only Linux has cgroups.
func OOMWitness(int) (file, boot string) { return "", "" }

// OOMKills returns false.
func OOMKills(_, _ string) (int64, bool) { return 0, false }
