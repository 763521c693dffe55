// Package procfs reads Linux's /proc and /sys. Every path starts from a root
// directory, so that tests can use a tree of their own. What a file does not
// hold is reported as absent, never as zero.
package procfs
