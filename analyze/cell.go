package analyze

import "github.com/scope/scope/internal/series"

// An interval is the time between two readings of a series. A group fills an
// interval if it was open for all of it. Times are in nanoseconds.

const (
	// ownShare is how much of an interval a group must be open for, before a
	// counter's rise in it counts as the group's own.
	ownShare = 0.95
	// settle is how long a group must have been open before a value that its
	// device averages is about that group.
	settle = 250e6
	// denseShare is how much of the recent past a group of brief phases must fill
	// for such a value to be about it.
	denseShare = 0.8
)

// A cell is one group's share of one series.
type cell struct {
	// Mark is the group's wall time at the series' last reading.
	Mark int64 `json:"mark,omitzero"`
	// Sum is a counter's rise, a level's net change or a gauge's integral, over Time.
	Sum  float64 `json:"sum,omitzero"`
	Time float64 `json:"time,omitzero"`

	// Seen says that a gauge was read while the group was open, so that Peak and Last hold.
	Seen bool    `json:"seen,omitzero"`
	Peak float64 `json:"peak,omitzero"`
	Last float64 `json:"last,omitzero"`

	// A mixed interval is one that the group shared with other work. Those of a
	// counter lasted MixedSpan in all, and it rose by MixedRise in them. The group
	// was open for MixedTime of that, and MixedSum is its part of the rise by time.
	MixedSum  float64 `json:"mixed_sum,omitzero"`
	MixedTime float64 `json:"mixed_time,omitzero"`
	MixedSpan float64 `json:"mixed_span,omitzero"`
	MixedRise float64 `json:"mixed_rise,omitzero"`
	// Blur measures the doubt about whose a counter's rise was. It is the group's
	// time in intervals that it did not fill and in which the counter rose. Each
	// such time is weighted by the share of its interval that went to other work.
	Blur float64 `json:"blur,omitzero"`
}

// add takes one reading, in the way that its kind asks for.
func (c *cell) add(g *group, st step) {
	open := min(g.Wall-c.Mark, st.span)
	c.Mark = g.Wall
	filled := open == st.span && open > 0
	// A reading that began before the group opened may show what came before it.
	readInside := g.openThrough(st.from, st.now)

	switch st.kind {
	case series.Counter:
		c.addRise(max(st.value-st.prev, 0), float64(open), float64(st.span))
	case series.Level:
		if readInside {
			c.see(st.value)
		}
		if filled {
			c.Sum += st.value - st.prev
			c.Time += float64(open)
		}
	case series.Gauge:
		if readInside {
			c.addGauge(st, open, filled)
		}
	case series.Window:
		settled := g.openThrough(st.now-settle, st.now)
		// A group of many brief phases never stays open for long, but it may
		// still fill nearly all of the time.
		dense := open > 0 && g.Duty >= denseShare
		if settled || dense {
			c.addGauge(st, open, false)
		}
	case series.Reached:
		if filled {
			c.see(st.value)
		}
	case series.Bound:
		if open > 0 {
			c.see(st.value)
		}
	}
}

func (c *cell) see(v float64) {
	if !c.Seen || v > c.Peak {
		c.Peak = v
	}
	c.Seen = true
	c.Last = v
}

// addGauge weights a value by the time for which the group was open. Across an
// interval that the group filled, the gauge is taken to have moved in a straight line.
func (c *cell) addGauge(st step, open int64, filled bool) {
	c.see(st.value)
	height := st.value
	if filled {
		height = (st.prev + st.value) / 2
	}
	// The conversion forbids a fused multiply and add, whose result would differ by machine.
	c.Sum += float64(height * float64(open))
	c.Time += float64(open)
}

// addRise takes a counter's rise over an interval of length span, for open of
// which the group was open.
func (c *cell) addRise(rise, open, span float64) {
	if open <= 0 {
		return
	}
	part := rise
	if open < span && rise > 0 {
		part = float64(rise * (open / span))
		c.Blur += float64(open * (1 - open/span))
	}
	if open >= ownShare*span {
		c.Sum += part
		c.Time += open
		return
	}
	c.MixedSum += part
	c.MixedTime += open
	c.MixedSpan += span
	c.MixedRise += rise
}

// rise returns a counter's rise while the group was open, and whether that can
// be called the group's own.
func (c *cell) rise() (rise float64, own bool) {
	if c.MixedRise == 0 {
		return c.Sum, true
	}
	hasOwnRate := c.Time > 0 && c.Time >= c.MixedTime/100
	if hasOwnRate {
		// In the mixed intervals, the group is taken to have gone on at that rate.
		return c.Sum + min(c.MixedRise, c.Sum/c.Time*c.MixedTime), true
	}
	// All that is left is to split them by time. That leaves little room for
	// error only if the group had most of that time.
	return c.Sum + c.MixedSum, c.MixedTime >= c.MixedSpan/2
}

// covered is the part of the group's time for which the series was read.
func (c *cell) covered() float64 { return c.Time + c.MixedTime }

// mayHaveRisen reports whether a counter rose in any interval that the group had a part of.
func (c *cell) mayHaveRisen() bool { return c.Sum+c.MixedRise > 0 }
