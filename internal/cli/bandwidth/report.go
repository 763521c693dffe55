package bandwidth

import (
	"fmt"
	"strconv"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// A Report holds all the results. It is also the command's JSON, so its keys
// may be added to but never renamed.
type Report struct {
	Schema string `json:"schema"`
	// MemoryBandwidth is the best mean speed of reading. It is the figure for
	// scope.WithMemoryBandwidth.
	MemoryBandwidth *float64     `json:"memory_bandwidth_bytes_per_s,omitzero"`
	Host            []HostResult `json:"host"`
	Device          []CopyResult `json:"device"`
	Notes           []string     `json:"notes"`
}

// NewReport returns a Report with no results yet.
func NewReport() *Report {
	return &Report{Schema: "scope.bandwidth/1", Host: []HostResult{}, Device: []CopyResult{}, Notes: []string{}}
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Summary puts the report into tables.
func (r *Report) Summary() *summary.Summary {
	s := &summary.Summary{Notes: r.Notes}
	if r.MemoryBandwidth != nil {
		best := gigabytes(*r.MemoryBandwidth)
		advice := fmt.Sprintf("to set decoding against it: scope run --bandwidth %sGB/s, or scope.WithMemoryBandwidth(%se9)", best, best)
		s.Heading = summary.NewItem("host memory reads at "+best+" GB/s", advice)
	}
	s.Add(r.hostTable())
	s.Add(r.deviceTable())
	return s
}

func (r *Report) hostTable() summary.Table {
	t := summary.Table{Header: []string{"host", "node", "threads", "size", "GB/s", "±"}}
	for _, h := range r.Host {
		t.Rows = append(t.Rows, []string{
			h.Operation, text.Or(h.Node, strconv.Itoa), strconv.Itoa(h.Threads),
			text.Bytes(h.Bytes), gigabytes(h.Mean), text.Or(h.StdDev, gigabytes),
		})
	}
	return t
}

func (r *Report) deviceTable() summary.Table {
	t := summary.Table{Header: []string{"copy", "memory", "cards", "elements", "size", "GB/s", "±"}}
	for _, c := range r.Device {
		elements := text.Absent
		if c.Type != "" {
			elements = fmt.Sprintf("%d × %s", c.Elements, c.Type)
		}
		t.Rows = append(t.Rows, []string{
			c.Direction, c.Mode, strconv.Itoa(c.Cards), elements,
			text.Bytes(c.Bytes), gigabytes(c.Mean), text.Or(c.StdDev, gigabytes),
		})
	}
	return t
}

func gigabytes(bytes float64) string { return text.Number(bytes / 1e9) }
