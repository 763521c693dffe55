package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A caveat is a note that follows from a run's figures. It says why a figure is
// absent, or how it could be misread.

// p99Samples is how many samples it takes for the 99th percentile to differ from the maximum.
const p99Samples = 100

func caveats(run *profile.Run) []string {
	return slices.Concat(endCaveats(run), hostCaveats(run), briefOnCards(run), cardCaveats(run), fewSamples(run))
}

// aboutGroups returns a note that ends with the names of the groups that match,
// or nothing if none does.
func aboutGroups(run *profile.Run, note string, match func(*profile.Group) bool) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(run.Groups)) {
		if match(run.Groups[name]) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{note + ": " + text.List(names)}
}

// endCaveats are about work that was still under way when the run ended.
func endCaveats(run *profile.Run) (notes []string) {
	if run.Status == profile.StatusOK && run.Stretch == nil {
		notes = aboutGroups(run, "still open at Stop, and so not in duration_ms", func(g *profile.Group) bool { return g.Open > 0 })
	}
	if run.Status == profile.StatusRunning || run.Throughput == nil || run.Throughput.Requests.Open == 0 {
		return notes
	}
	note := text.Count(run.Throughput.Requests.Open, "request") + " had not ended"
	if run.Stretch != nil {
		note += " at the end of the stretch"
	}
	notes = append(notes, note+", and so count in the tokens but not in the latencies")
	return notes
}

func hostCaveats(run *profile.Run) []string {
	const estimated = "phases were too brief or too many to read exactly, so CPU time is estimated and other counters may be absent for"
	notes := aboutGroups(run, estimated, func(g *profile.Group) bool { return g.CPU.Estimated })

	hasBasics := func(g *profile.Group) bool { return g.Memory.RSSPeakBytes != nil && g.CPU.Seconds != nil }
	// If the whole run lacks them too, the sampler has already given the reason.
	if hasBasics(&run.Total) {
		const coarse = "the readings were too coarse to give memory or CPU time for"
		notes = append(notes, aboutGroups(run, coarse, func(g *profile.Group) bool { return !hasBasics(g) })...)
	}
	if huge := run.Total.Memory.HugetlbPeakBytes; huge != nil && *huge > 0 {
		notes = append(notes, "up to "+text.Bytes(*huge)+" was in hugetlb pages, which resident memory leaves out; see memory.hugetlb_peak_bytes")
	}
	return notes
}

func briefOnCards(run *profile.Run) []string {
	const averaged = "a card averages its utilization over time, so there is none for groups under half a second"
	return aboutGroups(run, averaged, func(g *profile.Group) bool {
		lacking := slices.ContainsFunc(g.GPUs, func(c profile.GPU) bool { return c.UtilizationMean == nil })
		return lacking && g.WallS < 2*settle/1e9
	})
}

// fewSamples names the distributions whose 99th percentile is only their maximum.
func fewSamples(run *profile.Run) []string {
	isFew := func(d *profile.Dist) bool { return d != nil && d.Count < p99Samples }
	var few []string
	if t := run.Throughput; t != nil {
		for _, latency := range []struct {
			name string
			dist *profile.Dist
		}{
			{"ttft_ms", t.TTFTMS},
			{"ttfo_ms", t.TTFOMS},
			{"itl_ms", t.ITLMS},
			{"tpot_ms", t.TPOTMS},
			{"latency_ms", t.LatencyMS},
		} {
			if isFew(latency.dist) {
				few = append(few, latency.name)
			}
		}
	}
	for _, g := range run.Groups {
		// Nobody looks for a percentile of a single phase.
		if g.Count > 1 && isFew(g.DurationMS) {
			few = append(few, "some groups' duration_ms")
			break
		}
	}
	if few == nil {
		return nil
	}
	return []string{fmt.Sprintf("p99 needs %d samples and is only the maximum for: %s", p99Samples, strings.Join(few, ", "))}
}
