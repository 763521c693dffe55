package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A View is a copy of a Chart, ready to draw. Point i covers StepS seconds
// from FromS + i×StepS.
type View struct {
	FromS  float64 `json:"from"`
	StepS  float64 `json:"step"`
	Points int     `json:"points"`
	Panels []Panel `json:"panels"`
	// Shares is how much of each interval the first few groups were open for.
	Shares map[string]Values `json:"-"`
	Notes  []string          `json:"-"`
}

// A Panel is lines of one unit.
type Panel struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	Lines []Line `json:"lines"`
}

// A Line has the highest value in each interval. A rate has its mean too,
// once intervals are longer than the time that rates are taken over.
type Line struct {
	Name string `json:"name"`
	Peak Values `json:"peak"`
	Mean Values `json:"mean,omitempty"`
}

// Values has NaN where there was no reading.
type Values []float64

// MarshalJSON writes five digits, and null for NaN.
func (vs Values) MarshalJSON() ([]byte, error) {
	b := make([]byte, 0, 8*len(vs)+2)
	b = append(b, '[')
	for i, v := range vs {
		if i > 0 {
			b = append(b, ',')
		}
		if math.IsNaN(v) {
			b = append(b, "null"...)
		} else {
			b = strconv.AppendFloat(b, v, 'g', 5, 64)
		}
	}
	return append(b, ']'), nil
}

// View copies the lines. devices gives the cards their names.
func (c *Chart) View(devices []profile.Device) *View {
	v := &View{
		FromS: float64(c.from) / 1e9, StepS: float64(c.width) / 1e9, Points: int((c.now-c.from)/c.width) + 1,
		Shares: map[string]Values{},
	}
	card := func(l *line) int {
		return slices.IndexFunc(devices, func(d profile.Device) bool { return series.GPUPrefix+d.UUID == l.source })
	}
	lines := slices.Clone(c.lines)
	slices.SortStableFunc(lines, func(a, b *line) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(card(a), card(b))) })
	for _, l := range lines {
		if l.series != series.MeanPower || c.byName[[2]string{l.source, series.Power}] == nil {
			drawn := c.draw(l, v.Points)
			if i := card(l); i >= 0 {
				drawn.Name = strings.TrimSpace(fmt.Sprint(devices[i].Index, " ", devices[i].Name))
			}
			v.add(l, drawn)
		}
	}
	for _, l := range c.lanes {
		v.Shares[l.name] = values(l.cells, v.Points, cell.average, 0)
	}
	if c.from > 0 {
		v.Notes = append(v.Notes, "the charts begin at "+text.Seconds(v.FromS)+": the recording keeps only recent detail")
	}
	if c.crowded {
		v.Notes = append(v.Notes, fmt.Sprintf("only the first %d lines are drawn", maxLines))
	}
	return v
}

// add leaves out a line that has nothing to tell.
func (v *View) add(l *line, drawn Line) {
	var dull float64
	switch {
	case l.source != "", l.series == series.Read, l.series == series.TreeRead:
		dull = math.Inf(-1)
	case l.series == series.OpenRequests:
		dull = 1
	}
	if !slices.ContainsFunc(drawn.Peak, func(v float64) bool { return v > dull }) {
		return
	}
	if n := len(v.Panels); n == 0 || v.Panels[n-1].Title != l.panel {
		v.Panels = append(v.Panels, Panel{Title: l.panel, Unit: l.unit})
	}
	p := &v.Panels[len(v.Panels)-1]
	p.Lines = append(p.Lines, drawn)
}

func (c *Chart) draw(l *line, points int) Line {
	if l.window == 0 {
		return Line{Name: l.name, Peak: values(l.cells, points, cell.highest, int(c.hold/c.width))}
	}
	// The last window is still open.
	whole := *l
	if span := l.since - l.start; span >= l.window/4 {
		whole.cells = slices.Clone(l.cells)
		c.paint(&whole, l.start, l.since, l.rate(l.last, span))
	}
	drawn := Line{Name: l.name, Peak: values(whole.cells, points, cell.highest, 0)}
	if c.width > 2*l.window {
		drawn.Mean = values(whole.cells, points, cell.average, 0)
	}
	return drawn
}

func (c cell) highest() float64 { return c.peak }
func (c cell) average() float64 { return min(float64(c.mean), c.peak) }

// values lets a reading stand for the empty intervals up to the next, if there
// are at most hold of them.
func values(cells []cell, points int, of func(cell) float64, hold int) Values {
	out := slices.Repeat(Values{math.NaN()}, points)
	last := -1
	for i, c := range cells {
		if c.weight == 0 {
			continue
		}
		for j := last + 1; last >= 0 && j < i && i-last <= hold; j++ {
			out[j] = out[last]
		}
		out[i], last = of(c), i
	}
	return out
}
