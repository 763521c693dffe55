// Package highwater finds the peak of a process's resident memory in each
// interval between two readings. The sampler and scopetest use it to see a spike
// that falls between their samples.
//
// The kernel keeps one high-water mark for each process: the most resident
// memory that it has had. If the mark rose in an interval, that is the interval's
// peak. If not, it is only a bound, unless the mark was reset to the current
// memory as the interval began.
package highwater
