// Package bandwidth measures how fast memory is read and copied: it is the work
// of "scope bandwidth". Only the command may import it, since purego makes a
// binary dynamic.
package bandwidth

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// A Report is also the command's JSON: add to it, but never rename.
type Report struct {
	Schema string `json:"schema"`
	// MemoryBandwidth is the best mean of reading, for scope.WithMemoryBandwidth.
	MemoryBandwidth *float64     `json:"memory_bandwidth_bytes_per_s,omitzero"`
	Host            []HostResult `json:"host"`
	Device          []CopyResult `json:"device"`
	Notes           []string     `json:"notes"`
}

// NewReport returns a Report of nothing.
func NewReport() *Report {
	return &Report{Schema: "scope.bandwidth/1", Host: []HostResult{}, Device: []CopyResult{}, Notes: []string{}}
}

// A Speed is over the repeats of one measurement.
type Speed struct {
	Repeats int     `json:"repeats"`
	Mean    float64 `json:"mean_bytes_per_s"`
	// StdDev is that of the sample, which takes two repeats.
	StdDev *float64 `json:"stddev_bytes_per_s,omitzero"`
}

func speedOf(bytes int64, times []time.Duration) Speed {
	s := Speed{Repeats: len(times)}
	rate := func(t time.Duration) float64 { return float64(bytes) / max(t, 1).Seconds() }
	for _, t := range times {
		s.Mean += rate(t) / float64(len(times))
	}
	var squares float64
	for _, t := range times {
		squares += (rate(t) - s.Mean) * (rate(t) - s.Mean)
	}
	if len(times) > 1 {
		deviation := math.Sqrt(squares / float64(len(times)-1))
		s.StdDev = &deviation
	}
	return s
}

// A crew is workers that each keep to one thread, as CPU affinity and a CUDA context need.
type crew []chan func()

// If confined, their threads end with them, so that no other goroutine inherits the affinity.
func newCrew(n int, confined bool) crew {
	c := make(crew, n)
	for i := range c {
		c[i] = make(chan func())
		go func() {
			if runtime.LockOSThread(); !confined {
				defer runtime.UnlockOSThread()
			}
			for work := range c[i] {
				work()
			}
		}()
	}
	return c
}

func (c crew) dismiss() {
	for _, worker := range c {
		close(worker)
	}
}

// each has all do their work at once, and returns the time from the first start to the last end.
func (c crew) each(work func(worker int) error) (time.Duration, error) {
	starts, ends, errs := make([]time.Time, len(c)), make([]time.Time, len(c)), make([]error, len(c))
	var done sync.WaitGroup
	done.Add(len(c))
	for i, worker := range c {
		worker <- func() {
			defer done.Done()
			starts[i] = time.Now()
			errs[i] = work(i)
			ends[i] = time.Now()
		}
	}
	done.Wait()
	for _, err := range errs {
		if err != nil {
			return 0, err
		}
	}
	return slices.MaxFunc(ends, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare)), nil
}

// measure times work so often, after once to warm up.
func (c crew) measure(bytes int64, repeats int, work func(worker int) error) (Speed, error) {
	times := make([]time.Duration, repeats+1)
	for i := range times {
		var err error
		if times[i], err = c.each(work); err != nil {
			return Speed{}, err
		}
	}
	return speedOf(bytes, times[1:]), nil
}

func gigabytes(v float64) string { return text.Number(v / 1e9) }

// Summary puts the report into tables.
func (r *Report) Summary() *summary.Summary {
	s := &summary.Summary{Notes: r.Notes}
	if r.MemoryBandwidth != nil {
		best := gigabytes(*r.MemoryBandwidth)
		s.Heading = summary.NewItem("host memory reads at "+best+" GB/s",
			fmt.Sprintf("to set decoding against it: scope run --bandwidth %sGB/s, or scope.WithMemoryBandwidth(%[1]se9)", best))
	}
	t := summary.Table{Header: []string{"host", "node", "threads", "size", "GB/s", "±"}}
	for _, h := range r.Host {
		node := text.Or(h.Node, func(n int) string { return fmt.Sprint(n) })
		t.Rows = append(t.Rows, []string{h.Operation, node, fmt.Sprint(h.Threads), text.Bytes(h.Bytes), gigabytes(h.Mean), text.Or(h.StdDev, gigabytes)})
	}
	s.Add(t)
	t = summary.Table{Header: []string{"copy", "memory", "cards", "elements", "size", "GB/s", "±"}}
	for _, c := range r.Device {
		elements := text.Absent
		if c.Type != "" {
			elements = fmt.Sprint(c.Elements, " × ", c.Type)
		}
		t.Rows = append(t.Rows, []string{c.Direction, c.Mode, fmt.Sprint(c.Cards), elements, text.Bytes(c.Bytes), gigabytes(c.Mean), text.Or(c.StdDev, gigabytes)})
	}
	s.Add(t)
	return s
}
