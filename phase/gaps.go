package phase

import "github.com/scope/scope/profile"

// A stall is a gap of stallFactor times the usual one, and minStall nanoseconds
// more. Less than that is not felt, and is within a scheduler's ordinary delays.
const (
	stallFactor = 5
	minStall    = 50e6
)

// gaps holds the times between the chunks of one stream. They wait here until the
// request ends, since only a successful request's gaps count toward the run's.
type gaps struct {
	// The latest few gaps are listed, and move to the sketch whenever the list is
	// full. A short reply is thus spared the cost of a sketch.
	earlier *profile.Sketch
	latest  [32]int64
	listed  int

	count, sum, longest int64

	// expected is the usual gap of earlier requests, or 0.
	expected int64
	stalls   int64
	stalled  int64 // the time in those stalls
	outliers int64 // the time that is left out of the usual gap
	trend    trend
}

// add takes the gap before a chunk of n tokens, of which the first is the stream's
// token number position. It returns the gap if that was a stall.
func (g *gaps) add(from, to, position, n int64) (stall profile.Gap, stalled bool) {
	gap := to - from
	var usual int64
	if gap >= minStall {
		usual = g.usual()
		stalled = usual > 0 && gap >= stallFactor*usual && gap-usual >= minStall
	}
	g.keep(gap)
	if !stalled {
		g.trend.add(position, n, gap)
		return profile.Gap{}, false
	}
	g.stalls++
	g.stalled += gap
	// A very long stall would raise the usual gap so far that it hid the next ones.
	if gap > 4*stallFactor*usual {
		g.outliers += gap - usual
	}
	return profile.Gap{From: from, To: to, Usual: usual}, true
}

func (g *gaps) keep(gap int64) {
	if g.listed == len(g.latest) {
		g.emptyList()
	}
	g.latest[g.listed] = gap
	g.listed++
	g.count++
	g.sum += gap
	g.longest = max(g.longest, gap)
}

func (g *gaps) emptyList() {
	if g.earlier == nil {
		g.earlier = &profile.Sketch{}
	}
	g.earlier.Add(g.latest[:]...)
	g.listed = 0
}

// usual is the mean gap so far or, for the first few, that of earlier requests.
// A median would make every gap between bursts of buffered tokens a stall.
func (g *gaps) usual() int64 {
	const enough = 8
	if g.count < enough {
		return g.expected
	}
	return max((g.sum-g.outliers)/g.count, 1)
}

// addTo adds every gap to a sketch.
func (g *gaps) addTo(s *profile.Sketch) {
	s.Add(g.latest[:g.listed]...)
	if g.earlier != nil {
		s.Merge(g.earlier)
	}
}

// A trend holds the sums for a line through the time per token, y, against the
// token's position, x. Each chunk is one point, weighted by its tokens. Chunks that
// come very fast are gathered into one point.
type trend struct {
	// These tokens took this long, and are not yet a point.
	gathered, gatheredTime int64

	points                   int64
	weight, x, y, xx, xy, yy float64
}

// shortestPoint is the least time that a point stands for, in nanoseconds.
const shortestPoint = 50e3

func (t *trend) add(position, n, took int64) {
	t.gathered += n
	t.gatheredTime += took
	if t.gatheredTime >= shortestPoint {
		t.addPoint(position + n)
	}
}

// addPoint makes a point of the gathered tokens, which end before position end.
func (t *trend) addPoint(end int64) {
	weight := float64(t.gathered)
	x := float64(end) - (weight+1)/2
	total := float64(t.gatheredTime)
	t.gathered = 0
	t.gatheredTime = 0
	t.points++
	t.weight += weight
	t.x += weight * x
	t.y += total
	t.xx += weight * x * x
	t.xy += x * total
	t.yy += total * total / weight
}

// fit returns the points about their own means. Only the slope within a request
// counts, because requests differ from each other for other reasons.
func (t *trend) fit() profile.Fit {
	if t.points == 0 {
		return profile.Fit{}
	}
	return profile.Fit{
		Points: t.points - 1,
		Weight: t.weight,
		XX:     max(t.xx-t.x*t.x/t.weight, 0),
		XY:     t.xy - t.x*t.y/t.weight,
		YY:     max(t.yy-t.y*t.y/t.weight, 0),
	}
}
