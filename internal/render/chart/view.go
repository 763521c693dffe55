package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/series"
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
	// Notes say what the charts leave out.
	Notes []string `json:"-"`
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
	b := []byte{'['}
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
		FromS:  float64(c.from) / 1e9,
		StepS:  float64(c.width) / 1e9,
		Points: int((c.now-c.from)/c.width) + 1,
		Shares: map[string]Values{},
	}
	cardOf := func(l *line) int {
		return slices.IndexFunc(devices, func(d profile.Device) bool { return series.GPUPrefix+d.UUID == l.source })
	}
	lines := slices.Clone(c.lines)
	slices.SortStableFunc(lines, func(a, b *line) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(cardOf(a), cardOf(b)))
	})

	for _, l := range lines {
		// A card's own average of its power is drawn only for want of the power itself.
		if l.series == series.MeanPower && c.bySeries[seriesKey{l.source, series.Power}] != nil {
			continue
		}
		drawn := c.draw(l, v.Points)
		if card := cardOf(l); card >= 0 {
			drawn.Name = strings.TrimSpace(fmt.Sprint(devices[card].Index, " ", devices[card].Name))
		}
		if worthDrawing(l, drawn) {
			v.add(l, drawn)
		}
	}
	for _, l := range c.lanes {
		v.Shares[l.group] = l.cells.values(v.Points, cell.average, 0)
	}
	if c.coarse {
		v.Notes = append(v.Notes, "part of the charts is drawn from summaries: there a level is its interval's peak, and a rate its mean")
	}
	if c.crowded {
		v.Notes = append(v.Notes, fmt.Sprintf("only the first %d lines are drawn", maxLines))
	}
	return v
}

// Rename passes every name that came from the program through rename: those of
// its groups and its gauges.
func (v *View) Rename(rename func(string) string) {
	for i := range v.Panels {
		panel := &v.Panels[i]
		gauge := panel.Lines[0].Name
		if title, isGauge := strings.CutSuffix(panel.Title, " "+gauge); isGauge {
			panel.Lines[0].Name = rename(gauge)
			panel.Title = title + " " + panel.Lines[0].Name
		}
	}
	shares := map[string]Values{}
	for group, values := range v.Shares {
		shares[rename(group)] = values
	}
	v.Shares = shares
}

// worthDrawing reports whether a line has anything to tell.
func worthDrawing(l *line, drawn Line) bool {
	// Most lines say nothing while they stay at zero.
	dull := 0.0
	switch {
	case l.source != "", l.series == series.Read, l.series == series.TreeRead:
		// An idle card, a gauge at zero and a disk that was not read are all news.
		dull = math.Inf(-1)
	case l.series == series.OpenRequests:
		// One request at a time is what a simple program does.
		dull = 1
	}
	return slices.ContainsFunc(drawn.Peak, func(v float64) bool { return v > dull })
}

// add appends a line to its panel. Lines arrive in the order of their panels.
func (v *View) add(l *line, drawn Line) {
	if len(v.Panels) == 0 || v.Panels[len(v.Panels)-1].Title != l.panel {
		v.Panels = append(v.Panels, Panel{Title: l.panel, Unit: l.unit})
	}
	panel := &v.Panels[len(v.Panels)-1]
	panel.Lines = append(panel.Lines, drawn)
}

func (c *Chart) draw(l *line, points int) Line {
	if !l.isRate() {
		return Line{Name: l.name, Peak: l.cells.values(points, cell.highest, int(c.hold/c.width))}
	}
	// The latest rate is not due yet. It is drawn on a copy, if it covers enough time to mean something.
	all := slices.Clone(l.cells)
	if l.latest.at-l.base.at >= l.window/4 {
		c.paint(&all, l.base.at, l.latest.at, l.rateUntil(l.latest))
	}
	drawn := Line{Name: l.name, Peak: all.values(points, cell.highest, 0)}
	if c.width > 2*l.window {
		drawn.Mean = all.values(points, cell.average, 0)
	}
	return drawn
}
