package replay

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A Range chooses a stretch of a run: the time after From, up to and including To.
// The zero Range is the whole run.
type Range struct {
	From, To Moment
	// Last, in place of From, begins the stretch that long before its end.
	Last time.Duration
}

// IsZero reports whether r is the whole run.
func (r Range) IsZero() bool { return r.From.kind == openEnd && r.To.kind == openEnd && r.Last == 0 }

// ErrEmptyRange is wrapped by the error for a range that holds nothing of the run.
var ErrEmptyRange = errors.New("nothing was recorded in that time")

// A wallClock translates between a run's offsets and the wall clock.
type wallClock struct {
	// steps begins with the start of the run. Between two steps, the clocks agree.
	steps []profile.ClockStep
	end   int64
}

func newWallClock(startedAt time.Time, steps []profile.ClockStep, end int64) wallClock {
	return wallClock{append([]profile.ClockStep{{Wall: startedAt}}, steps...), end}
}

func nanoseconds(s float64) int64 { return int64(math.Round(s * 1e9)) }

func seconds(ns int64) float64 { return float64(ns) / 1e9 }

func (c wallClock) at(offset int64) time.Time {
	run := profile.Run{StartedAt: c.steps[0].Wall, ClockSteps: c.steps[1:]}
	return run.TimeAt(seconds(offset))
}

// steady returns the offsets from step i until the next, and the offset at which the
// clock would have read t had it never stepped before or since.
func (c wallClock) steady(i int, t time.Time) (between store.Span, offset int64) {
	between = store.Span{From: nanoseconds(c.steps[i].AtS), To: c.end}
	if i+1 < len(c.steps) {
		between.To = nanoseconds(c.steps[i+1].AtS)
	}
	const far = math.MaxInt64 / 4 // so that the sum cannot overflow
	return between, between.From + min(max(int64(t.Sub(c.steps[i].Wall)), -far), far)
}

// showing returns the offsets at which the clock read t, in order. A clock that was set
// back shows some times twice, and one that was set forward skips some.
func (c wallClock) showing(t time.Time) (offsets []int64) {
	for i := range c.steps {
		if between, offset := c.steady(i, t); offset >= between.From && offset <= between.To {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// earliest returns the first offset at which the clock read t or, if it never did, a later time.
func (c wallClock) earliest(t time.Time) int64 {
	if offsets := c.showing(t); len(offsets) > 0 {
		return offsets[0]
	}
	for i := range c.steps {
		if between, offset := c.steady(i, t); offset < between.From {
			return between.From
		}
	}
	return c.end
}

// latest returns the last offset at which the clock read t or, if it never did, an earlier time.
func (c wallClock) latest(t time.Time) int64 {
	if offsets := c.showing(t); len(offsets) > 0 {
		return offsets[len(offsets)-1]
	}
	for i := range slices.Backward(c.steps) {
		if between, offset := c.steady(i, t); offset > between.To {
			return between.To
		}
	}
	return 0
}

// resolve returns the offsets of a range, cut down to the run.
func (c wallClock) resolve(r Range) (store.Span, error) {
	switch {
	case r.Last < 0:
		return store.Span{}, fmt.Errorf("the last %v of a run is not a length of time", r.Last)
	case r.Last > 0 && r.From.kind != openEnd:
		return store.Span{}, errors.New("give either where the stretch begins or how long it lasts, not both")
	}
	start, end := c.withDates(r)
	from := c.begin(start)
	to := c.finish(end)
	if r.From.kind != openEnd && r.To.kind != openEnd && to <= from && to > 0 && from < c.end {
		return store.Span{}, fmt.Errorf("%w: the stretch's end, %v, is not after its start, %v", ErrEmptyRange, r.To, r.From)
	}
	to = min(to, c.end)
	if r.Last > 0 {
		from = to - int64(r.Last)
	}
	from = max(from, 0)
	if to <= from {
		return store.Span{}, fmt.Errorf("%w: the run covers %s%s", ErrEmptyRange, c.describe(store.Span{To: c.end}), inUTC(start, end))
	}
	return store.Span{From: from, To: to}, nil
}

// inUTC says how an end that was given in another zone was understood. Without
// it, a local time could seem to lie within the run, which is described in UTC.
func inUTC(ends ...Moment) string {
	for _, m := range ends {
		if _, east := m.wall.Zone(); east != 0 {
			return fmt.Sprintf(", and %s is %s UTC", m.wall.Format("15:04:05 MST"), m.wall.UTC().Format(time.TimeOnly))
		}
	}
	return ""
}

// withDates returns the ends of a range, with a date given to each time of day.
func (c wallClock) withDates(r Range) (start, end Moment) {
	first := c.at(0)
	last := c.at(c.end)
	start = r.From
	switch {
	case start.kind == byTimeOfDay && r.To.kind == byTimeOfDay:
		// The end decides whether the range reaches the run, however early it starts.
		start = At(start.lastBy(last))
	case start.kind == byTimeOfDay:
		start = At(start.nearestToRun(first, last))
	}

	end = r.To
	switch {
	case end.kind != byTimeOfDay:
	case start.kind == byDate:
		end = At(end.nearestTo(start.wall))
	case start.kind == byOffset:
		end = At(end.nearestTo(c.at(int64(start.offset))))
	default:
		end = At(end.nearestToRun(first, last))
	}
	return start, end
}

func (c wallClock) begin(m Moment) int64 {
	switch m.kind {
	case byOffset:
		return int64(m.offset)
	case byDate:
		return c.earliest(m.wall)
	default:
		return 0
	}
}

func (c wallClock) finish(m Moment) int64 {
	switch m.kind {
	case byOffset:
		return int64(m.offset)
	case byDate:
		return c.latest(m.wall)
	default:
		return c.end
	}
}

// describe gives a span by the wall clock and by offsets.
func (c wallClock) describe(s store.Span) string {
	from := c.at(s.From).UTC()
	to := c.at(s.To).UTC()
	toLayout := time.DateTime
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		toLayout = time.TimeOnly
	}
	return fmt.Sprintf("%s to %s UTC (%s to %s into the run)",
		from.Format(time.DateTime), to.Format(toLayout), text.Seconds(seconds(s.From)), text.Seconds(seconds(s.To)))
}
