// Package procfs reads Linux's /proc and /sys, for the sampler and for scopetest.
//
// It has three layers. The Parse functions turn the text of one file into
// numbers, and build on every system. A File and a Reader fetch that text
// cheaply, again and again. A Tree follows a process, which is its root, and all
// of that process's descendants; one pass over them is a walk.
//
// Every path starts from a directory that the caller gives, so that tests can
// use files of their own. What a file does not hold is reported as absent, never
// as zero. Times are in nanoseconds and sizes in bytes.
package procfs
