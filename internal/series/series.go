// Package series is the table of everything that scope reads while a run goes on.
//
// A reading is one named quantity, such as resident memory. A series is its
// values over time from one source: the process and its machine, one disk, or
// one GPU. A figure is a summary of a series in run.json, such as its peak.
//
// Each reading has one row, which is a [Reading]. The sampler takes the name
// from the row. The fold, the CSV, the charts and scope merge all go by the rest
// of it. To add a reading, declare a row with add in any file of this package.
// The names are part of the recording format, so they never change.
package series

import "strings"

// Sources of ticks. The process and its machine have the empty source.
const (
	GaugeSource = "gauge" // the program's own gauges, whose names it chooses
	DiskPrefix  = "disk:" // followed by the disk's name
	GPUPrefix   = "gpu:"  // followed by the card's UUID
)

// A Subject is the kind of thing that a reading describes.
type Subject int

// The subjects of readings.
const (
	Host Subject = iota // the process, its children, its cgroup or its machine
	Disk
	GPU
)

// Kind says how a series is folded. Checkpoints store these numbers.
type Kind int

// The kinds of series.
const (
	// Gauge is a value at one moment.
	Gauge Kind = iota
	// Counter only rises. Each rise is shared among the groups that were open meanwhile.
	Counter
	// Level is a gauge of which only the net change matters.
	Level
	// Window is a gauge that its device averages over the recent past.
	Window
	// Reached was attained at some moment since the reading before.
	Reached
	// Bound was not exceeded since the reading before.
	Bound
)

// A Reading is one row of the table.
type Reading struct {
	Name string
	// Doc says in one sentence what is read.
	Doc  string
	Of   Subject
	Kind Kind
	Unit Unit
	// AtEdges marks a counter that is read whenever a phase begins or ends, as
	// well as at each tick.
	AtEdges bool
	// Limit is what the reading cannot physically exceed.
	Limit Limit
	// Line says where it is drawn. A reading without one is not drawn.
	Line Line
	// Figures lists what run.json reports of it.
	Figures []Figure
}

// A Unit is what a reading's values are measured in.
type Unit struct {
	// Suffix ends the name of the reading's column in CSV.
	Suffix string
	// Divisor turns a recorded value into the unit that users see.
	Divisor float64
}

// The units of readings.
var (
	Count       = Unit{"", 1}
	Fraction    = Unit{"", 1} // from 0 to 1
	Bytes       = Unit{"_bytes", 1}
	BytesPerS   = Unit{"_bytes_per_s", 1}
	Nanoseconds = Unit{"_s", 1e9}
	Watts       = Unit{"_w", 1}
	Joules      = Unit{"_j", 1}
	Megahertz   = Unit{"_mhz", 1}
	Celsius     = Unit{"_c", 1}
)

type key struct {
	of   Subject
	name string
}

var (
	table  []*Reading
	byName = map[key]*Reading{}
)

// add puts a row in the table, and returns the name under which it is recorded.
func add(r Reading) string {
	table = append(table, &r)
	byName[key{r.Of, r.Name}] = &r
	return r.Name
}

// All returns every row, in the order of declaration. Callers must not change them.
func All() []*Reading { return table }

// Find returns the row of a series, or nil if it has none. A gauge of the
// program's own has a row made for it.
func Find(source, name string) *Reading {
	switch {
	case source == "":
		return byName[key{Host, name}]
	case strings.HasPrefix(source, DiskPrefix):
		return byName[key{Disk, name}]
	case strings.HasPrefix(source, GPUPrefix):
		return byName[key{GPU, name}]
	case source == GaugeSource:
		return &Reading{Name: name, Kind: Gauge, Unit: Count, Line: gaugeLine(name)}
	}
	return nil
}

// Column returns a series' name with its unit, and what to divide its values by
// to give that unit. A series with no row is shown as it was recorded.
func Column(source, name string) (column string, divisor float64) {
	row := Find(source, name)
	if row == nil {
		return name, 1
	}
	return name + row.Unit.Suffix, row.Unit.Divisor
}
