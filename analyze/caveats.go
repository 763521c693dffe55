package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// caveats are the notes that follow from a run's figures.
func caveats(run *profile.Run) (notes []string) {
	if run.Status == profile.StatusInterrupted {
		notes = append(notes, "the process ended without Stop; up to its last second is missing, so the open phases' peaks are lower bounds")
	}
	groups := func(format string, match func(*profile.Group) bool) {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(run.Groups)) {
			if match(run.Groups[name]) {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, text.List(names)))
		}
	}
	if run.Status == profile.StatusOK {
		groups("still open at Stop, and so not in duration_ms: %s", func(g *profile.Group) bool { return g.Open > 0 })
	}
	groups("phases were too brief or too many to read exactly, so CPU time is estimated and other counters may be absent for: %s", func(g *profile.Group) bool { return g.CPU.Estimated })
	if run.Total.Memory.RSSPeakBytes != nil && run.Total.CPU.Seconds != nil {
		groups("the readings were too coarse to give memory or CPU time for: %s", func(g *profile.Group) bool {
			return g.Memory.RSSPeakBytes == nil || g.CPU.Seconds == nil
		})
	}
	if t := run.Throughput; t != nil && t.Requests.Open > 0 && run.Status != profile.StatusRunning {
		notes = append(notes, text.Count(t.Requests.Open, "request")+" had not ended, and so count in the tokens but not in the latencies")
	}
	groups("a card averages its utilization over time, so there is none for groups under half a second: %s", func(g *profile.Group) bool {
		return g.WallS < 2*settle/1e9 && slices.ContainsFunc(g.GPUs, func(c profile.GPU) bool { return c.UtilizationMean == nil })
	})
	return slices.Concat(notes, gpuCaveats(run), fewSamples(run))
}

func gpuCaveats(run *profile.Run) (notes []string) {
	some := func(match func(profile.GPU) bool) bool { return slices.ContainsFunc(run.Total.GPUs, match) }
	nvml := slices.ContainsFunc(run.Devices, func(d profile.Device) bool { return d.Backend == "nvml" })
	if nvml && !some(func(c profile.GPU) bool { return c.ProcessMemoryPeakBytes != nil }) {
		notes = append(notes, "this process's own GPU memory is not known: the driver listed none for it (in a container it may list the host's PIDs)")
	}
	if some(func(c profile.GPU) bool { return c.MemoryPeakBytes != nil && c.MemoryRiseBytes == nil }) {
		notes = append(notes, "the rise in GPU memory is not known: the driver first answered after work had begun")
	}
	return notes
}

func fewSamples(run *profile.Run) []string {
	const enough = 100
	var few []string
	check := func(name string, d *profile.Dist) bool {
		short := d != nil && d.Count < enough
		if short {
			few = append(few, name)
		}
		return short
	}
	if t := run.Throughput; t != nil {
		check("ttft_ms", t.TTFTMS)
		check("ttfo_ms", t.TTFOMS)
		check("itl_ms", t.ITLMS)
		check("tpot_ms", t.TPOTMS)
		check("latency_ms", t.LatencyMS)
	}
	for _, g := range run.Groups {
		if g.Count > 1 && check("some groups' duration_ms", g.DurationMS) {
			break
		}
	}
	if few == nil {
		return nil
	}
	return []string{fmt.Sprintf("p99 needs %d samples and is only the maximum for: %s", enough, strings.Join(few, ", "))}
}
