// Package hotspots finds the functions in which each group spent its CPU time.
//
// A sample is one look at a running thread's stack. Samples come from Go's own CPU
// profile, where package pproflabel has marked each with its group, or from perf
// when another process is profiled. The result goes into the recording as a run ends.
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
	// listed is how many functions are reported for each group.
	listed = 10
	// maxFunctionName bounds a name, which C++ templates can make very long.
	maxFunctionName = 200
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
			spots = append(spots, profile.Hotspot{
				Function: text.Clip(function, maxFunctionName),
				Share:    float64(n) / float64(total),
				Samples:  n,
			})
		}
		slices.SortFunc(spots, func(a, b profile.Hotspot) int {
			return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Function, b.Function))
		})
		top[group] = spots[:min(len(spots), listed)]
	}
	return top
}

// StartGo starts this process's CPU profile, of which there can be one at a time.
// stop ends it, and returns it in pprof's format with each group's busiest functions.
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
		return buf.Bytes(), count(p).Top(), nil
	}, nil
}

// count gives each sample to the whole run, and to the group in its label.
func count(p *pprofile.Profile) Counts {
	counts := Counts{}
	for _, sample := range p.Sample {
		function := "(outside Go)"
		if len(sample.Location) > 0 && len(sample.Location[0].Line) > 0 {
			function = sample.Location[0].Line[0].Function.Name
		}
		counts.Add(profile.TotalName, function, sample.Value[0])
		for _, group := range sample.Label[pproflabel.Key] {
			// The program may use the same label for a purpose of its own.
			if group != profile.TotalName {
				counts.Add(group, function, sample.Value[0])
			}
		}
	}
	return counts
}
