// Package cgroup finds a process's control groups, and reads the limits and
// counters that bear on it. The sampler uses it to describe the container, where
// /proc describes only the machine.
//
// A cgroup is a directory of files, and a controller is what enforces one kind
// of limit, such as memory. In version 1 each controller has a hierarchy of
// directories of its own. In version 2 they share one, the unified hierarchy. A
// machine can mix the two. A limit on any ancestor of a process's cgroup applies
// to the process too.
package cgroup
