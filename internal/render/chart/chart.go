// Package chart keeps a run's readings over time, to draw them. However long
// the run, it holds a fixed number of intervals, each with its peak.
package chart

import (
	"math"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	// PagePoints is about twice the pixels across a chart.
	PagePoints = 2048
	maxLines   = 128
	// maxLanes is how many groups are followed over time.
	maxLanes = 16
	// maxSeries bounds the names that a foreign file can make it remember.
	maxSeries = 2048
)

// A Chart folds records into lines. It is not safe for concurrent use.
type Chart struct {
	points    int64
	from, now int64
	width     int64 // of an interval
	hold      int64 // how long a reading stands when no other follows
	started   bool
	resumed   bool // the records began at a checkpoint
	crowded   bool

	lines  []*line
	byName map[[2]string]*line // nil for a series that is not drawn
	lanes  []*lane
}

type line struct {
	spec
	order  int
	source string
	cells  []cell
	// A counter's reading at the start of the window, and its latest.
	seen         bool
	start, since int64
	base, last   float64
}

// A cell is one interval. It has no reading while its weight is 0.
type cell struct {
	peak         float64
	mean, weight float32
}

type lane struct {
	line
	open bool
}

// New returns a Chart with at most that many points in a line, an even number.
func New(points int) *Chart {
	return &Chart{points: int64(points), width: 20e6, hold: 1.5e9, byName: map[[2]string]*line{}}
}

// Add folds in a record, and keeps no reference to it.
func (c *Chart) Add(r profile.Record) {
	switch {
	case r.Tick != nil:
		c.tick(r.Tick)
	case r.Checkpoint != nil && !c.started:
		c.resumed = true
	case r.Header != nil && !c.started && r.Header.FastHz >= 0.001 && r.Header.SlowHz >= 0.001:
		c.width = max(int64(1e9/r.Header.FastHz), 1e6)
		c.hold = max(c.hold, int64(3e9/r.Header.SlowHz))
	}
}

func (c *Chart) tick(t *profile.Tick) {
	if t.T < 0 || t.T > math.MaxInt64/4 {
		return
	}
	if !c.started && c.resumed {
		c.from, c.now = t.T, t.T
	}
	before := c.now
	c.started, c.now = true, max(c.now, t.T)
	for (c.now-c.from)/c.width >= c.points {
		c.halve()
	}
	c.followGroups(t.Groups, before)
	for _, v := range t.Values {
		name := v.Name
		if name == series.RSSReached && t.Source == "" {
			name = series.RSS
		}
		switch l := c.line(t.Source, name); {
		case l == nil || !(math.Abs(v.V) < math.MaxFloat32/1e10):
		case l.window > 0:
			c.count(l, v.V)
		default:
			c.paint(l, c.now, c.now, v.V)
		}
	}
	// Children that have gone are not mentioned again.
	if l := c.byName[[2]string{"", series.ChildrenRSS}]; l != nil && t.Paced {
		c.paint(l, c.now, c.now, 0)
	}
}

func (c *Chart) line(source, name string) *line {
	key := [2]string{source, name}
	l, known := c.byName[key]
	if known || len(c.byName) >= maxSeries {
		return l
	}
	if s, order, drawn := specOf(source, name); drawn && len(c.lines) < maxLines {
		l = &line{spec: s, order: order, source: source}
		c.lines = append(c.lines, l)
	} else if drawn {
		c.crowded = true
	}
	c.byName[key] = l
	return l
}

// count ends a window as the counter moves, so that a slow stream of tokens
// gives its own rate, and not one token more or less by turns.
func (c *Chart) count(l *line, v float64) {
	span, moved := c.now-l.start, v != l.last
	switch {
	case !l.seen || c.now-l.since > c.hold: // nothing is known of that time
	case span < l.window, !moved && v != l.base && span < 2*l.window:
		l.last, l.since = v, c.now
		return
	default:
		c.paint(l, l.start, c.now, l.rate(v, span))
	}
	l.seen, l.start, l.since, l.base, l.last = true, c.now, c.now, v, v
}

func (l *line) rate(v float64, span int64) float64 { return max(v-l.base, 0) / float64(span) * l.perNS }

// paint gives the value v to the time from from until to, which may be a moment.
func (c *Chart) paint(l *line, from, to int64, v float64) {
	from, to = from-c.from, to-c.from
	last := max(to-1, from) / c.width
	for int64(len(l.cells)) <= last {
		l.cells = append(l.cells, cell{})
	}
	for i := from / c.width; i <= last; i++ {
		covered := max(min(to, (i+1)*c.width)-max(from, i*c.width), 1)
		l.cells[i].join(cell{v, float32(v), float32(covered)})
	}
}

func (c *cell) join(o cell) {
	if c.weight == 0 {
		*c = o
	} else if o.weight > 0 {
		c.weight += o.weight
		c.peak, c.mean = max(c.peak, o.peak), c.mean+(o.mean-c.mean)*(o.weight/c.weight)
	}
}

func (c *Chart) halve() {
	c.width *= 2
	for _, l := range c.lines {
		l.halve()
	}
	for _, l := range c.lanes {
		l.halve()
	}
}

func (l *line) halve() {
	for i, from := range l.cells {
		if i%2 == 0 {
			l.cells[i/2] = from
		} else {
			l.cells[i/2].join(from)
		}
	}
	l.cells = l.cells[:(len(l.cells)+1)/2]
}

// followGroups paints each group's share of the time since before.
func (c *Chart) followGroups(groups []profile.Activity, before int64) {
	for _, a := range groups {
		if len(c.lanes) < maxLanes && c.lane(a.Group) == nil {
			c.lanes = append(c.lanes, &lane{line: line{spec: spec{name: a.Group}}})
			c.paint(&c.lanes[len(c.lanes)-1].line, c.from, before, 0)
		}
	}
	span := c.now - before
	for _, l := range c.lanes {
		var wall int64
		if l.open {
			wall = span
		}
		for i := range groups {
			if a := &groups[i]; a.Group == l.name {
				wall, l.open = a.Wall, a.Open > 0
			}
		}
		if span > 0 && span <= c.hold {
			c.paint(&l.line, before, c.now, min(float64(wall)/float64(span), 1))
		}
	}
}

func (c *Chart) lane(group string) *lane {
	for _, l := range c.lanes {
		if l.name == group {
			return l
		}
	}
	return nil
}
