// Package hotspots finds the functions in which each group spent its CPU time.
package hotspots

import (
	"bytes"
	"cmp"
	"runtime/pprof"
	"slices"

	pprofile "github.com/google/pprof/profile"

	"github.com/scope/scope/internal/system/pproflabel"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	listed = 10
	// minSamples is the least from which a share means anything.
	minSamples = 10
)

// Counts holds samples by group and function.
type Counts map[string]map[string]int64

// Add counts n samples.
func (c Counts) Add(group, function string, n int64) {
	if c[group] == nil {
		c[group] = map[string]int64{}
	}
	c[group][function] += n
}

// Top returns each group's busiest functions.
func (c Counts) Top() map[string][]profile.Hotspot {
	top := map[string][]profile.Hotspot{}
	for group, functions := range c {
		var total int64
		for _, n := range functions {
			total += n
		}
		if total < minSamples {
			continue
		}
		var spots []profile.Hotspot
		for function, n := range functions {
			spots = append(spots, profile.Hotspot{Function: text.Clip(function, 200), Share: float64(n) / float64(total), Samples: n})
		}
		slices.SortFunc(spots, func(a, b profile.Hotspot) int {
			return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Function, b.Function))
		})
		top[group] = spots[:min(len(spots), listed)]
	}
	return top
}

// StartGo starts this process's CPU profile, of which there can be one at a time.
func StartGo() (stop func() (raw []byte, top map[string][]profile.Hotspot, err error), err error) {
	var buf bytes.Buffer
	if err := pprof.StartCPUProfile(&buf); err != nil {
		return nil, err
	}
	return func() ([]byte, map[string][]profile.Hotspot, error) {
		pprof.StopCPUProfile()
		p, err := pprofile.ParseData(buf.Bytes())
		if err != nil {
			return nil, nil, err
		}
		counts := Counts{}
		for _, s := range p.Sample {
			function := "(outside Go)"
			if len(s.Location) > 0 && len(s.Location[0].Line) > 0 {
				function = s.Location[0].Line[0].Function.Name
			}
			for _, group := range append([]string{profile.TotalName}, s.Label[pproflabel.Key]...) {
				counts.Add(group, function, s.Value[0])
			}
		}
		return buf.Bytes(), counts.Top(), nil
	}, nil
}
