package analyze

import (
	"math"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	// ownShare is how much of an interval a group must fill for a counter's
	// rise in it to count as the group's own.
	ownShare = 0.95
	// denseShare is how much of the recent past a group of brief phases must fill
	// for a value that a device averages to be about it.
	denseShare = 0.8
	// settle is how long a group must have been open before a value that its
	// device averages is about that group.
	settle = 250e6
	// maxReading keeps sums finite whatever a file holds.
	maxReading = 1e100
)

type seriesKey struct{ source, name string }

// A stream is the state of one series of readings.
type stream struct {
	Source  string      `json:"source,omitempty"`
	Name    string      `json:"name"`
	Kind    series.Kind `json:"kind"`
	First   float64     `json:"first"`
	FirstAt int64       `json:"first_at"`
	Last    float64     `json:"last"`
	At      int64       `json:"at"`
}

// A cell is one group's share of one series.
type cell struct {
	// Mark is the group's wall time at the series' last reading.
	Mark int64 `json:"mark,omitzero"`
	// Sum is a counter's rise, or a gauge's integral, over Time nanoseconds.
	Sum  float64 `json:"sum,omitzero"`
	Time float64 `json:"time,omitzero"`

	// For a gauge.
	Seen bool    `json:"seen,omitzero"`
	Peak float64 `json:"peak,omitzero"`
	Last float64 `json:"last,omitzero"`

	// For a counter: the group was open for MixedTime of intervals that lasted
	// MixedSpan, in which the counter rose by MixedRise. MixedSum is its part of
	// that by time.
	MixedSum  float64 `json:"mixed_sum,omitzero"`
	MixedTime float64 `json:"mixed_time,omitzero"`
	MixedSpan float64 `json:"mixed_span,omitzero"`
	MixedRise float64 `json:"mixed_rise,omitzero"`
	// Blur is its time in intervals that it did not fill and in which the counter
	// rose, each weighted by the share that went to other work.
	Blur float64 `json:"blur,omitzero"`
}

// A step is one reading of a series, with the interval that it ends.
type step struct {
	kind        series.Kind
	prev, value float64
	span        int64 // since the series' last reading
	from, now   int64 // when this one began and ended
}

// readings shares a tick's values out among the groups.
func (f *Fold) readings(t *profile.Tick) {
	activeSince := int64(-1)
	for _, v := range t.Values {
		if !(math.Abs(v.V) < maxReading) {
			continue
		}
		st := step{value: v.V, from: f.Now - t.Took, now: f.Now}
		i, known := f.seriesByName[seriesKey{t.Source, v.Name}]
		if !known {
			f.newSeries(t.Source, v.Name, st)
			continue
		}
		s := &f.Series[i]
		st.kind, st.prev, st.span = s.Kind, s.Last, f.Now-s.At
		if st.span == 0 && s.Kind == series.Counter {
			continue // the rise goes to the next interval
		}
		if s.At != activeSince {
			activeSince = s.At
			f.findActive(t.Source, s.At)
		}
		for _, g := range f.active {
			g.cell(i).add(g, st)
		}
		s.Last, s.At = v.V, f.Now
	}
}

// findActive lists the groups that have been open since then.
func (f *Fold) findActive(source string, then int64) {
	f.active = f.active[:0]
	for _, g := range f.groupsFor(source) {
		if g.Open > 0 || g.Until >= then {
			f.active = append(f.active, g)
		}
	}
}

// groupsFor leaves a machine's disks to the whole run: a group has its process's own traffic.
func (f *Fold) groupsFor(source string) []*group {
	if strings.HasPrefix(source, series.DiskPrefix) {
		return f.Groups[:1]
	}
	if strings.HasPrefix(source, series.GPUPrefix) {
		return f.Groups[:f.cardGroups()]
	}
	return f.Groups
}

// cardGroups is how many groups get figures of cards.
func (f *Fold) cardGroups() int { return min(len(f.Groups), maxCardGroups/max(len(f.Devices), 1)) }

func (s *state) gaugeCount() (n int) {
	for i := range s.Series {
		if s.Series[i].Source == series.GaugeSource {
			n++
		}
	}
	return n
}

func (f *Fold) newSeries(source, name string, st step) {
	if len(f.Series) >= maxSeries || (source == series.GaugeSource && f.gaugeCount() >= maxGauges) {
		return
	}
	row := series.Find(source, name)
	if row == nil {
		// Guessing its kind could turn a counter into a gauge.
		f.note("the recording has readings that this version of scope does not know, which are left out")
		return
	}
	i := len(f.Series)
	st.kind = row.Kind
	st.prev = st.value
	f.Series = append(f.Series, stream{source, name, st.kind, st.value, f.Now, st.value, f.Now})
	f.seriesByName[seriesKey{source, name}] = i
	for _, g := range f.groupsFor(source) {
		c := g.cell(i)
		c.Mark = g.Wall
		c.add(g, st)
	}
}

func (c *cell) add(g *group, st step) {
	open := min(g.Wall-c.Mark, st.span)
	c.Mark = g.Wall
	filled := open == st.span && open > 0

	switch st.kind {
	case series.Counter:
		c.addRise(max(st.value-st.prev, 0), float64(open), float64(st.span))
	case series.Level:
		if g.openThrough(st.from, st.now) {
			c.see(st.value)
		}
		if filled {
			c.Sum += st.value - st.prev
			c.Time += float64(open)
		}
	case series.Gauge:
		// A reading that began before the group did may show what came before.
		if g.openThrough(st.from, st.now) {
			c.addGauge(st, open, filled)
		}
	case series.Window:
		// A group of many brief phases never stays open for long, but it may
		// still fill nearly all of the time.
		if g.openThrough(st.now-settle, st.now) || (open > 0 && g.Duty >= denseShare) {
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
	c.Seen, c.Last = true, v
}

func (c *cell) addGauge(st step, open int64, filled bool) {
	c.see(st.value)
	height := st.value
	if filled {
		height = (st.prev + st.value) / 2
	}
	c.Sum += float64(height * float64(open)) // the conversion forbids a fused add, which would differ by machine
	c.Time += float64(open)
}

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

// rise returns a counter's rise while the group was open. In intervals that it
// shared with other work, the group is taken to have gone on at its own rate.
// Where it has no rate of its own they are split by time, and own is false
// unless that leaves little room for error.
func (c *cell) rise() (rise float64, own bool) {
	switch {
	case c.MixedRise == 0:
		return c.Sum, true
	case c.Time >= c.MixedTime/100 && c.Time > 0:
		return c.Sum + min(c.MixedRise, c.Sum/c.Time*c.MixedTime), true
	}
	return c.Sum + c.MixedSum, c.MixedTime >= c.MixedSpan/2
}

// covered is the part of the group's time that the series was read for.
func (c *cell) covered() float64 { return c.Time + c.MixedTime }
