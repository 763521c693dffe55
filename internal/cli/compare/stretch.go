package compare

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// ParseRange reads two moments with ".." between them, such as "14:00..14:10". Either
// may be left out, for the start or the end of the run. An empty string is the whole run.
func ParseRange(s string) (replay.Range, error) {
	if s == "" {
		return replay.Range{}, nil
	}
	first, second, ok := strings.Cut(s, "..")
	if !ok {
		return replay.Range{}, fmt.Errorf("a stretch is written FROM..TO, as in 14:00..14:10 or 90s.., and not %.60q", s)
	}
	from, err := replay.ParseMoment(first)
	if err != nil {
		return replay.Range{}, err
	}
	to, err := replay.ParseMoment(second)
	return replay.Range{From: from, To: to}, err
}

// Around reads the stretches of one run before and after a moment. Each is at most
// length long or, if that is 0, reaches to its end of the run.
func Around(name string, at replay.Moment, length time.Duration) (before, after *Side, err error) {
	before, err = Read(name, replay.Range{To: at, Last: length})
	if err != nil {
		return nil, nil, err
	}
	if before.Runs > 1 || before.Stretch == nil {
		return nil, nil, fmt.Errorf("%s cannot be cut in two: that takes one run, and a moment within it", before.Path)
	}
	// Begin where the first stretch really ended, so that no request is in both.
	cut := time.Duration(math.Round(before.Stretch.ToS * 1e9))
	rest := replay.Range{From: replay.Offset(cut)}
	if length > 0 {
		rest.To = replay.Offset(cut + length)
	}
	after, err = Read(name, rest)
	return before, after, err
}

// describeStretch gives a stretch by the clock and by offsets.
func describeStretch(c *profile.Coverage) string {
	from, to := c.From.Local(), c.To.Local()
	layout := time.TimeOnly
	if from.Format(time.DateOnly) != to.Format(time.DateOnly) {
		layout = time.DateTime
	}
	return fmt.Sprintf("%s to %s, %s to %s into the run",
		from.Format(time.DateTime), to.Format(layout+" MST"), text.Seconds(c.FromS), text.Seconds(c.ToS))
}

// stretchNotes says where stretches make a comparison less than fair.
func stretchNotes(base, next *Side) (notes []string) {
	for _, side := range []struct {
		name string
		*Side
	}{{"base", base}, {"new", next}} {
		c := side.Stretch
		if c != nil && c.ResolutionS > 0 {
			notes = append(notes, fmt.Sprintf("the %s stretch is wider than was asked for: only summaries of %s are left of that time", side.name, text.Seconds(c.ResolutionS)))
		}
		if c != nil && c.MissingS > 0 {
			notes = append(notes, fmt.Sprintf("nothing was kept of %s within the %s stretch", text.Seconds(c.MissingS), side.name))
		}
	}

	a, b := base.runs[0], next.runs[0]
	if a.ID == b.ID && overlap(a.Stretch, b.Stretch) {
		notes = append(notes, "the two sides share some of their time, which hides part of any change")
	}
	// Unlike a benchmark, live traffic is not the same on both sides.
	before, after := requestsPerS(a), requestsPerS(b)
	if before > 0 && after > 0 && max(before, after) > 1.2*min(before, after) {
		notes = append(notes, fmt.Sprintf("the load differs: %s against %s requests a second", text.Number(before), text.Number(after)))
	}
	return notes
}

// overlap reports whether two stretches of a run share any time. Nil is the whole run.
func overlap(a, b *profile.Coverage) bool {
	return a == nil || b == nil || (a.FromS < b.ToS && b.FromS < a.ToS)
}

// requestsPerS counts requests of every outcome. It is 0 if there were none.
func requestsPerS(run *profile.Run) float64 {
	if run.Throughput == nil || run.DurationS <= 0 {
		return 0
	}
	n := run.Throughput.Requests
	return float64(n.OK+n.Failed+n.Empty+n.Cancelled) / run.DurationS
}
