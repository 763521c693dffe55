// Package cgroup finds a process's control groups, in version 1, 2 or a mix of
// both, and reads the limits and counters that bear on it.
package cgroup
