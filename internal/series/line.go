package series

import "time"

// A Panel is one chart. All of its lines have the same unit.
type Panel struct {
	Title string
	// Unit tells the page how to write the values.
	Unit string
	// Order places the panel among the others, lowest first.
	Order int
}

// The panels that several readings share.
var (
	TokensPanel = Panel{Title: "Tokens a second", Order: 10}
	MemoryPanel = Panel{Title: "Memory", Unit: "bytes", Order: 20}
	CPUPanel    = Panel{Title: "CPU", Unit: "cores", Order: 30}
	DiskPanel   = Panel{Title: "Disk", Unit: "bytes/s", Order: 40}
)

// A Line is how a reading is drawn. A counter is drawn as its rate.
type Line struct {
	Panel Panel
	// Label names the line. A GPU's line is named after the card instead.
	Label string
	// Order places the line in its panel, lowest first. It is below 100.
	Order int
	// Over is the least time over which a counter's rate is taken.
	Over time.Duration
}

const (
	// overFewTicks suits a counter that the kernel moves every few milliseconds.
	overFewTicks = 100 * time.Millisecond
	// overManyTicks suits one that is read slowly, or that moves in whole tokens.
	overManyTicks = 250 * time.Millisecond
)

// gaugeLine gives each of the program's own gauges a panel, after all the others.
func gaugeLine(name string) Line {
	return Line{Panel: Panel{Title: "Gauge " + name, Order: 1000}, Label: name}
}
