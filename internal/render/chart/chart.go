// Package chart keeps a run's readings over time, so that they can be drawn.
//
// A [Chart] is fed the same records as the fold in package analyze. It cuts time
// into a fixed number of equal intervals, called cells, and keeps the peak and
// the mean of each reading in each cell. When the run outgrows them, pairs of
// cells are joined, so its memory does not grow and no spike is lost. A [View] is
// a copy of that, which the page and the trace draw.
//
// A line is one reading over time. A lane is one group of phases over time.
package chart

import (
	"math"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	// PagePoints is about twice the pixels across a chart.
	PagePoints = 2048
	// maxLines is how many readings are followed over time.
	maxLines = 128
	// maxLanes is how many groups are followed over time.
	maxLanes = 16
	// maxSeries bounds the names that a foreign file can make it remember.
	maxSeries = 2048
	// largestValue leaves room for a value's weighted mean in a float32.
	largestValue = math.MaxFloat32 / 1e10
)

// A Chart folds records into lines. It is not safe for concurrent use. Its times
// are nanoseconds since the start of the run.
type Chart struct {
	points int64 // the most cells in a line
	from   int64 // where the first cell begins
	now    int64 // the time of the latest tick
	width  int64 // the length of a cell
	hold   int64 // how long a reading stands when no other follows

	stage   stage
	crowded bool // some lines were left out
	coarse  bool // some ticks stood for whole intervals

	lines    []*line
	bySeries map[seriesKey]*line // nil for a series that is not drawn
	lanes    []*lane
	screen   series.Screen
}

// A stage says how a Chart's time axis gets its beginning.
type stage int

const (
	// fromZero has seen no tick yet, and begins with the run.
	fromZero stage = iota
	// fromFirstTick has seen no tick yet, and its records begin in mid-run.
	fromFirstTick
	// begun has its beginning fixed.
	begun
)

type seriesKey struct{ source, name string }

// A lane holds the share of each cell for which a group was open.
type lane struct {
	group string
	cells cells
	open  bool
}

// New returns a Chart with at most that many points in a line, an even number.
func New(points int) *Chart {
	return &Chart{stage: fromZero, points: int64(points), width: 20e6, hold: 1.5e9, bySeries: map[seriesKey]*line{}}
}

// BeginAtFirstTick is for records that cover only a stretch of a run. Call it before Add.
func (c *Chart) BeginAtFirstTick() { c.stage = fromFirstTick }

// Add folds in a record, and keeps no reference to it.
func (c *Chart) Add(r profile.Record) {
	c.screen.Follow(r)
	switch {
	case r.Tick != nil:
		c.addTick(r.Tick)
	case c.stage == begun:
		// A later file of the same recording repeats the header, and adds a checkpoint.
	case r.Checkpoint != nil:
		c.stage = fromFirstTick
	case r.Header != nil && r.Header.FastHz >= 0.001 && r.Header.SlowHz >= 0.001:
		c.width = max(int64(1e9/r.Header.FastHz), 1e6)
		c.hold = max(c.hold, int64(3e9/r.Header.SlowHz))
	}
}

func (c *Chart) addTick(t *profile.Tick) {
	if t.T < 0 || t.T > math.MaxInt64/4 {
		return // Only a damaged file has such a time, and sums with it could overflow.
	}
	// A reading is of one moment, but a summary stands for the whole time before it.
	covered := int64(0)
	if t.Summary {
		covered = min(max(t.Took, 0), t.T)
		c.coarse = true
	}
	if c.stage == fromFirstTick {
		c.from = t.T - covered
		c.now = c.from
	}
	c.stage = begun

	before := c.now
	c.now = max(c.now, t.T)
	covered = min(covered, c.now-c.from)
	for (c.now-c.from)/c.width >= c.points {
		c.halve()
	}
	c.addGroups(t.Groups, before, covered)
	for _, v := range t.Values {
		c.addValue(t, v, covered)
	}
	// A tick does not mention children that have gone, so their line is brought to zero here.
	if children := c.bySeries[seriesKey{"", series.ChildrenRSS}]; children != nil && t.Paced {
		c.paint(&children.cells, c.now, c.now, 0)
	}
}

func (c *Chart) addValue(t *profile.Tick, v profile.Value, covered int64) {
	name := v.Name
	if t.Source == "" && name == series.RSSReached {
		// The kernel's high-water mark shows spikes that fell between two ticks.
		name = series.RSS
	}
	l := c.line(t.Source, name)
	drawable := math.Abs(v.V) < largestValue
	if l == nil || !drawable {
		return
	}
	value, possible := c.screen.Check(t, v)
	switch {
	case l.isRate():
		if !possible {
			l.counting = false // The counter has jumped, so its rate begins anew.
		}
		c.addCount(l, value, covered)
	case possible:
		c.paint(&l.cells, c.now-covered, c.now, value)
	}
}

// line returns the line of a series, or nil if it is not drawn.
func (c *Chart) line(source, name string) *line {
	key := seriesKey{source, name}
	l, known := c.bySeries[key]
	if known || len(c.bySeries) >= maxSeries {
		return l
	}
	s, order, drawn := specOf(source, name)
	switch {
	case !drawn:
	case len(c.lines) >= maxLines:
		c.crowded = true
	default:
		l = &line{spec: s, order: order, source: source}
		c.lines = append(c.lines, l)
	}
	c.bySeries[key] = l
	return l
}

// addCount takes a counter's reading, and paints its rate once enough time has passed.
func (c *Chart) addCount(l *line, count float64, covered int64) {
	now := reading{at: c.now, count: count}
	unknownSince := !l.counting || c.now-l.latest.at > c.hold+covered
	switch {
	case unknownSince:
		// Nothing is known of the time before, so a rate begins here.
	case !l.rateIsDue(now):
		l.latest = now
		return
	default:
		c.paint(&l.cells, l.base.at, now.at, l.rateUntil(now))
	}
	l.counting = true
	l.base = now
	l.latest = now
}

// paint gives a value to the cells between two times, which may be the same.
func (c *Chart) paint(to *cells, from, until int64, value float64) {
	to.paint(from-c.from, until-c.from, c.width, value)
}

// halve makes room for a run twice as long.
func (c *Chart) halve() {
	c.width *= 2
	for _, l := range c.lines {
		l.cells.halve()
	}
	for _, l := range c.lanes {
		l.cells.halve()
	}
}

// addGroups paints each group's share of the time since before.
func (c *Chart) addGroups(groups []profile.Activity, before, covered int64) {
	for _, activity := range groups {
		known := slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.group == activity.Group })
		if !known && len(c.lanes) < maxLanes {
			l := &lane{group: activity.Group}
			c.paint(&l.cells, c.from, before, 0)
			c.lanes = append(c.lanes, l)
		}
	}

	elapsed := c.now - before
	for _, l := range c.lanes {
		// A group that a tick does not mention has stayed as it was.
		var openFor int64
		if l.open {
			openFor = elapsed
		}
		for _, activity := range groups {
			if activity.Group == l.group {
				openFor = activity.Wall
				l.open = activity.Open > 0
			}
		}
		if elapsed > 0 && elapsed <= c.hold+covered {
			c.paint(&l.cells, before, c.now, min(float64(openFor)/float64(elapsed), 1))
		}
	}
}
