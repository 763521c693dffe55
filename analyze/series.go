package analyze

import (
	"fmt"
	"math"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// This file follows each series of readings, and hands each new reading to the
// groups that were open since the one before.

// maxReading keeps sums finite whatever a file holds.
const maxReading = 1e100

type seriesKey struct{ source, name string }

// A stream is the state of one series of readings. Times are in nanoseconds.
type stream struct {
	Source  string      `json:"source,omitempty"`
	Name    string      `json:"name"`
	Kind    series.Kind `json:"kind"`
	First   float64     `json:"first"`
	FirstAt int64       `json:"first_at"`
	Last    float64     `json:"last"`
	At      int64       `json:"at"`
	// Took is how long before At the last reading began.
	Took int64 `json:"took,omitzero"`
}

// A step is one reading of a series, with the interval that it ends.
type step struct {
	kind        series.Kind
	prev, value float64
	span        int64 // since the series' last reading
	from, now   int64 // when this reading began and ended
}

// readings shares a tick's values out among the groups.
func (f *Fold) readings(t *profile.Tick) {
	// Most values of a tick were last read together, and so have the same active groups.
	activeSince := int64(-1)
	for _, v := range t.Values {
		if math.IsNaN(v.V) || math.Abs(v.V) >= maxReading {
			continue
		}
		st := step{value: v.V, from: f.Now - t.Took, now: f.Now}
		i, known := f.seriesByName[seriesKey{t.Source, v.Name}]
		if !known {
			f.newSeries(t.Source, v.Name, st)
			continue
		}
		if since := f.Series[i].At; since != activeSince {
			activeSince = since
			f.findActive(t.Source, since)
		}
		f.advanceSeries(i, st)
	}
}

// advanceSeries gives the next reading of series i to the active groups.
func (f *Fold) advanceSeries(i int, st step) {
	s := &f.Series[i]
	st.kind = s.Kind
	st.prev = s.Last
	st.span = st.now - s.At

	switch {
	case s.Kind != series.Counter:
		if !f.valueIsPossible(s.Source, s.Name, st.value) {
			return
		}
		f.shareOut(i, st)
	case st.span == 0:
		// No time has passed, so the rise is left for the next interval.
		return
	case f.riseIsPossible(s, st):
		f.shareOut(i, st)
	default:
		// The counter has jumped. This interval is unknown, and the next starts from the new value.
		for _, g := range f.active {
			g.cell(i).Mark = g.Wall
		}
		if s.Source == "" {
			// Nor may the jump explain a stall.
			delete(f.Stalls.Timelines, s.Name)
		}
	}
	s.Last = st.value
	s.At = st.now
	s.Took = st.now - st.from
}

func (f *Fold) shareOut(i int, st step) {
	for _, g := range f.active {
		g.cell(i).add(g, st)
	}
}

// findActive lists the groups that have been open at some moment since then.
func (f *Fold) findActive(source string, then int64) {
	f.active = f.active[:0]
	for _, g := range f.groupsFor(source) {
		if g.Open > 0 || g.Until >= then {
			f.active = append(f.active, g)
		}
	}
}

// groupsFor returns the groups that get figures from a source. A disk's traffic
// is every process's, so only the whole run gets it.
func (f *Fold) groupsFor(source string) []*group {
	switch {
	case strings.HasPrefix(source, series.DiskPrefix):
		return f.Groups[:1]
	case strings.HasPrefix(source, series.GPUPrefix):
		return f.Groups[:f.cardGroups()]
	}
	return f.Groups
}

// cardGroups is how many groups get figures of cards.
func (f *Fold) cardGroups() int {
	return min(len(f.Groups), maxCardGroups/max(len(f.Devices), 1))
}

// newSeries begins a series with its first reading.
func (f *Fold) newSeries(source, name string, st step) {
	row := series.Find(source, name)
	if row == nil {
		// Guessing its kind could turn a counter into a gauge.
		f.note("the recording has readings that this version of scope does not know, which are left out")
		return
	}
	if row.Kind != series.Counter && !f.valueIsPossible(source, name, st.value) {
		return
	}
	i, ok := f.placeFor(source)
	if !ok {
		return
	}
	f.Series[i] = stream{
		Source:  source,
		Name:    name,
		Kind:    row.Kind,
		First:   st.value,
		FirstAt: st.now,
		Last:    st.value,
		At:      st.now,
		Took:    st.now - st.from,
	}
	f.seriesByName[seriesKey{source, name}] = i

	st.kind = row.Kind
	st.prev = st.value
	for _, g := range f.groupsFor(source) {
		c := g.cell(i)
		*c = cell{Mark: g.Wall}
		c.add(g, st)
	}
}

// placeFor returns the position in f.Series for a new series, if there is room.
func (f *Fold) placeFor(source string) (i int, ok bool) {
	// A program can add and remove gauges for ever. The one that it removed first makes room.
	if source == series.GaugeSource && f.gaugeCount() >= maxGauges {
		f.note(fmt.Sprintf("there were more than %d gauges in all, so the figures of those that ended first are left out", maxGauges))
		i = f.stalestGauge()
		delete(f.seriesByName, seriesKey{source, f.Series[i].Name})
		return i, true
	}
	if len(f.Series) >= maxSeries {
		f.note(fmt.Sprintf("only the first %d series of readings have figures", maxSeries))
		return 0, false
	}
	f.Series = append(f.Series, stream{})
	return len(f.Series) - 1, true
}

// stalestGauge returns the position of the gauge that has gone unread for longest.
func (f *Fold) stalestGauge() int {
	stalest := -1
	for i := range f.Series {
		s := &f.Series[i]
		if s.Source == series.GaugeSource && (stalest < 0 || s.At < f.Series[stalest].At) {
			stalest = i
		}
	}
	return stalest
}

func (s *state) gaugeCount() (n int) {
	for i := range s.Series {
		if s.Series[i].Source == series.GaugeSource {
			n++
		}
	}
	return n
}
