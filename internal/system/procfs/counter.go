package procfs

// A Counter adds up kernel counters whose set can change: those of the cores in
// an affinity mask, of network interfaces, or of the cgroup that a process is in.
//
// Each source has counted since long before the run. So a source's first value
// is only its baseline, and just its rise from there is added. The total neither
// jumps when a source joins, nor falls when one leaves or is reset.
//
// In each round of readings, call Add for every source, and then Total once.
// The zero Counter is ready to use.
type Counter[Source comparable] struct {
	before, now map[Source]int64
	total       int64
}

// Add takes the value of one source.
func (c *Counter[Source]) Add(source Source, value int64) {
	if c.now == nil {
		c.now = map[Source]int64{}
	}
	c.now[source] = value
	if last, known := c.before[source]; known {
		c.total += max(value-last, 0)
	}
}

// Total ends the round, and returns the sum of all rises so far. It reports
// false if no source was read. Such a round changes nothing, so the next one
// makes up for a file that could not be read.
func (c *Counter[Source]) Total() (total int64, ok bool) {
	if len(c.now) == 0 {
		return c.total, false
	}
	c.before, c.now = c.now, c.before
	clear(c.now)
	return c.total, true
}
