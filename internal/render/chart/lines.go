package chart

import (
	"strings"

	"github.com/scope/scope/internal/series"
)

// Tokens is the title of the panel of tokens a second.
var Tokens = series.TokensPanel.Title

// A spec says where a series is drawn. A counter is drawn as its rate.
type spec struct {
	series, panel, unit, name string
	// perNS turns a counter's rise in each nanosecond into the panel's unit.
	perNS float64
	// window is the least time over which a rate is taken, in nanoseconds.
	window int64
}

// specOf returns how a series is drawn and its place in the order, if it is
// drawn. Both come from its row in the table of readings.
func specOf(source, name string) (s spec, order int, ok bool) {
	row := series.Find(source, name)
	if row == nil || row.Line.Panel.Title == "" {
		return spec{}, 0, false
	}
	line := row.Line
	s = spec{
		series: name,
		panel:  line.Panel.Title,
		unit:   line.Panel.Unit,
		name:   line.Label,
		perNS:  1e9 / row.Unit.Divisor,
		window: line.Over.Nanoseconds(),
	}
	if source == series.GaugeSource {
		s.series = "" // The program may give its gauge the name of one of scope's readings.
	}
	if row.Of == series.GPU {
		s.name = strings.TrimPrefix(source, series.GPUPrefix)
	}
	return s, 100*line.Panel.Order + line.Order, true
}
