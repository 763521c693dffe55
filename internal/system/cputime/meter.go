// Package cputime reads the kernel's clocks of CPU time. The sampler uses it to
// measure its own cost, and to read other processes more finely than /proc does.
package cputime

import (
	"runtime"
	"sync/atomic"
)

// A Meter adds up the CPU time of the functions that it runs.
type Meter struct{ total atomic.Int64 }

// Run calls f, on one thread so that the thread's clock covers it.
func (m *Meter) Run(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := Thread()
	f()
	m.total.Add(Thread() - start)
}

// Total returns the nanoseconds so far. It reports false on a system where a
// thread's time cannot be read.
func (m *Meter) Total() (int64, bool) {
	total := m.total.Load()
	return total, total > 0
}
