package analyze

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// markSlack is how far the kernel's high-water mark may stand above a peak
// that still counts as exact. The kernel's own counts are this loose.
const markSlack = 1 << 20

// minEdgeTime is the mean length of phase, in nanoseconds, below which the cost
// of reading its edges shows in its CPU time.
const minEdgeTime = 100e3

// figures turns a group's sums into its entry in run.json.
func (f *Fold) figures(g *group, tokens int64) profile.Group {
	v := view{f: f, g: g}
	out := profile.Group{
		Count:      g.Count,
		Open:       g.Open,
		WallS:      float64(g.Wall) / 1e9,
		BusyS:      g.Busy / 1e9,
		DurationMS: g.Durations.Dist(),
		Memory:     v.memory(),
		CPU:        v.cpu(),
		Go: profile.GoRuntime{
			GoroutinesPeak: whole(v.peak(series.Goroutines)),
			AllocBytes:     whole(v.amount(series.Allocated)),
			GCCycles:       whole(v.amount(series.GCCycles)),
			GCCPUS:         seconds(v.amount(series.GCCPU)),
			GCCores:        v.rate(series.GCCPU),
			MutexWaiters:   v.rate(series.MutexWait),
			MutexWaitS:     seconds(v.amount(series.MutexWait)),
		},
		Disk: profile.DiskIO{
			ReadBytes:  whole(cmp.Or(v.amount(series.TreeRead), v.tree(v.amount(series.Read), series.ReapedRead, series.ChildrenRead))),
			WriteBytes: whole(cmp.Or(v.amount(series.TreeWritten), v.tree(v.amount(series.Written), series.ReapedWritten, series.ChildrenWritten))),
		},
		Network: profile.Network{
			ReceivedBytes: whole(v.amount(series.Received)),
			SentBytes:     whole(v.amount(series.Sent)),
		},
		Pressure: profile.Pressure{
			CPUShare:    share(v.rate(series.CPUPressure)),
			MemoryShare: share(v.rate(series.MemoryPressure)),
			IOShare:     share(v.rate(series.IOPressure)),
		},
		Gauges:   f.gauges(g),
		Hotspots: slices.Clone(f.Hotspots[g.Name]),
	}
	if g.Wall > 0 {
		out.OverlapShare = min(float64(g.Overlap)/float64(g.Wall), 1)
	}
	if tokens > 0 {
		out.Tokens, out.TokensPerS = &tokens, over(ptr(float64(tokens)), &out.WallS)
	}
	if timed := whole(v.amount(series.Tokens)); timed != nil && *timed > 0 && g != f.Groups[0] {
		out.TimedTokens = timed
	}
	out.GPUs = f.gpus(g, cmp.Or(out.Tokens, out.TimedTokens))
	return out
}

func (v view) memory() profile.Memory {
	m := profile.Memory{
		RSSPeakBytes:      whole(v.peak(series.RSS)),
		RSSMeanBytes:      whole(v.mean(series.RSS)),
		RSSEndBytes:       whole(v.last(series.RSS)),
		RSSGrowthBytes:    whole(v.growth(series.Held)),
		AnonGrowthBytes:   whole(v.growth(series.AnonHeld)),
		AnonEndBytes:      whole(v.last(series.AnonHeld)),
		PSSPeakBytes:      whole(v.peak(series.PSS)),
		HeapPeakBytes:     whole(v.peak(series.Heap)),
		GoPeakBytes:       whole(v.peak(series.GoMemory)),
		NativePeakBytes:   whole(v.peak(series.Native)),
		FilePeakBytes:     whole(v.peak(series.File)),
		ChildrenPeakBytes: whole(v.peak(series.ChildrenRSS)),
		SwapPeakBytes:     whole(v.peak(series.Swap)),
		CgroupPeakBytes:   whole(v.peak(series.CgroupMemory)),
		MinorFaults:       whole(v.tree(v.amount(series.MinorFaults), series.ReapedMinor, series.ChildrenMinor)),
		MajorFaults:       whole(v.tree(v.amount(series.MajorFaults), series.ReapedMajor, series.ChildrenMajor)),
		RefaultBytes:      whole(v.amount(series.Refaulted)),
		SwapInBytes:       whole(v.amount(series.SwapIn)),
		SwapOutBytes:      whole(v.amount(series.SwapOut)),
		OOMKills:          whole(v.amount(series.OOMKills)),
	}
	if reached := whole(v.peak(series.RSSReached)); reached != nil && (m.RSSPeakBytes == nil || *reached > *m.RSSPeakBytes) {
		m.RSSPeakBytes = reached
	}
	if m.RSSPeakBytes != nil {
		// The mark is the main process's, and says nothing of time after its last reading.
		bound := v.cell(series.RSSBound)
		m.RSSPeakExact = ptr(bound.Seen && v.g.Wall-bound.Mark < 1e6 && !v.hadChildren() &&
			bound.Peak <= float64(*m.RSSPeakBytes+markSlack))
	}
	return m
}

func (v view) cpu() profile.CPU {
	c := profile.CPU{
		Seconds:              seconds(v.tree(v.estimate(series.CPU), series.ReapedCPU, series.ChildrenCPU)),
		SystemS:              seconds(v.amount(series.SystemCPU)),
		WaitingCores:         v.rate(series.RunQueue),
		BusyThreads:          v.rate(series.BusyThreads),
		OtherCores:           v.rate(series.OtherCPU),
		StolenCores:          v.rate(series.StolenCPU),
		ThrottledS:           seconds(v.amount(series.Throttled)),
		ThrottledCores:       v.rate(series.Throttled),
		ThrottledPeriodShare: share(over(v.rate(series.ThrottledPeriods), v.rate(series.Periods))),
		ThreadsPeak:          whole(v.peak(series.Threads)),
		ProcessesPeak:        whole(v.peak(series.Processes)),
		VoluntarySwitches:    whole(v.amount(series.Sleeps)),
		InvoluntarySwitches:  whole(v.amount(series.Preemptions)),
		EnergyJ:              v.amount(series.Energy),
	}
	if c.Seconds == nil {
		return c
	}
	own := v.cell(series.CPU)
	c.Estimated = !v.sharp(series.CPU) || v.g.Wall < minEdgeTime*v.g.Count
	c.CoresMean = over(c.Seconds, ptr(own.covered()/1e9))
	if v.hadChildren() {
		c.ChildrenS = seconds(v.children(series.ReapedCPU, series.ChildrenCPU))
	}
	// The kernel books other threads' time late, and it can land in a brief phase.
	if n := v.f.Host.CPUCount; n != nil && c.CoresMean != nil && *c.CoresMean > 1.1*float64(*n) {
		c.Seconds, c.SystemS, c.ChildrenS, c.CoresMean, c.Estimated = nil, nil, nil, nil, false
	}
	return c
}

func (f *Fold) gauges(g *group) (out map[string]*profile.Gauge) {
	v := view{f, g, series.GaugeSource}
	for _, s := range f.Series {
		if peak := v.peak(s.Name); s.Source == v.source && peak != nil {
			if out == nil {
				out = map[string]*profile.Gauge{}
			}
			out[s.Name] = &profile.Gauge{Peak: *peak, Mean: *v.mean(s.Name)}
		}
	}
	return out
}
