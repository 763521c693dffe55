// Package figures names the numbers of a run that are worth setting beside
// those of another run.
//
// It reads a finished [profile.Run], after the fold and the diagnosis. The CSV
// and benchstat reports, sweeps, comparisons and gates all take their figures
// from its tables, so that a name means the same thing in each.
//
// A [Kind] is one figure: its name, its unit, which way is better, and how to
// read it. A figure belongs to a group of phases, or to "total" for the whole run.
package figures

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

// A Kind is one sort of figure.
type Kind struct {
	// Name ends in its unit, as run.json's keys do.
	Name string
	// Unit is benchstat's, in which a value is Scale times as large.
	Unit  string
	Scale float64
	// Format writes a value for people.
	Format func(float64) string
	// Of returns the figure of one group of a run, or nil if it was not measured.
	Of func(*profile.Run, *profile.Group) *float64

	// Higher says that a higher value is better.
	Higher bool
	// Steady figures vary little between runs, so a gate judges them without
	// being asked to. Tails, and the times of one phase, are not steady.
	Steady bool
	// Noise is how much a steady figure can differ between runs for no reason.
	Noise float64
	// Resource marks memory and energy, which not every machine can measure.
	Resource bool
	// Cumulative figures grow with the length of a run.
	Cumulative bool
	// Count is set for a share of the requests. It returns the two sides of the
	// fraction, so that several runs can be pooled.
	Count func(profile.Requests) (part, whole int64)
}

// OfRun lists the usual figures of the whole run. Its order is that of the
// columns in CSV files.
var OfRun = []Kind{
	runRate, stepRate, decodeRate, prefillRate,
	steady(ttft.at(p50)), ttft.at(p99), steady(itl.at(p50)), itl.at(p99), steady(latency.at(p50)),
	wall, steady(residentPeak), steady(gpuPeak), cpuTime, cpuEnergy, gpuEnergy, steady(energyPerToken),
}

// OfGroup lists the figures of each group of phases.
var OfGroup = []Kind{groupRate, wall, residentPeak, gpuPeak, cpuTime, cpuEnergy, gpuEnergy, energyPerToken}

func steady(k Kind) Kind {
	k.Steady = true
	return k
}

// Kinds returns the usual figures of a group, or of "total".
func Kinds(group string) []Kind {
	if group == profile.TotalName {
		return OfRun
	}
	return OfGroup
}

// Named returns the figure in OfRun that has the name, which must be there.
func Named(name string) Kind {
	return OfRun[slices.IndexFunc(OfRun, func(k Kind) bool { return k.Name == name })]
}

// all returns every figure that a user can name for a group, the usual ones first.
func all(group string) []Kind {
	if group == profile.TotalName {
		return slices.Concat(OfRun, Outcomes, moreOfRequests, everyStatistic(distributions...), moreOfGroup)
	}
	return slices.Concat(OfGroup, everyStatistic(phaseDuration), moreOfGroup)
}

// Lookup finds a figure of a group, or of "total", by the name that a user
// typed. The unit at the end of the name may be left out, as in ttft_p99.
func Lookup(group, name string) (Kind, error) {
	kinds := all(group)
	for _, unit := range []string{"", "_ms", "_bytes", "_s", "_j"} {
		i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == strings.ToLower(name)+unit })
		if i >= 0 {
			return kinds[i], nil
		}
	}
	return Kind{}, fmt.Errorf("there is no figure %.40q: %s", name, choices(group))
}

// choices lists the names that Lookup takes, with the percentiles in short form.
func choices(group string) string {
	var names []string
	for _, k := range all(group) {
		if !strings.HasSuffix(k.Name, "_ms") {
			names = append(names, k.Name)
		}
	}
	timed := []string{phaseDuration.name}
	if group == profile.TotalName {
		timed = nil
		for _, d := range distributions {
			timed = append(timed, d.name)
		}
	}
	return fmt.Sprintf("use %s, or %s followed by _p50, _p90, _p95, _p99, _mean or _max",
		strings.Join(names, ", "), strings.Join(timed, ", "))
}
