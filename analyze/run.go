package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// Run returns the run so far, with its stalls but no causes for them. If the
// records have not ended, its status is running if live, and otherwise interrupted.
// For a Fold of a stretch, it is the run of that stretch alone.
func (f *Fold) Run(live bool) *profile.Run {
	from := f.start().From
	run := &profile.Run{
		Schema:     profile.Schema,
		Tool:       f.Header.Tool,
		ID:         f.Header.ID,
		WorldSize:  f.Header.WorldSize,
		Label:      f.Header.Label,
		Status:     f.status(live),
		Error:      f.Failure,
		Exit:       copyOf(f.Exit),
		Command:    slices.Clone(f.Header.Command),
		StartedAt:  f.Header.StartedAt,
		DurationS:  float64(f.Groups[0].Wall) / 1e9,
		ClockSteps: slices.Clone(f.ClockSteps),
		Host:       f.Host,
		Model:      copyOf(f.Model),
		Devices:    append([]profile.Device{}, f.Devices...),
		Notes:      append([]string{}, f.Notes...),
		Window:     copyOf(f.Window),
		Growth:     f.Troughs.growth(from, f.Now),
		Diagnosis:  profile.Diagnosis{Stalls: f.worstStalls()},
		Disks:      f.disks(),
		Processes:  slices.Clone(f.Processes),
		Sampler:    f.sampler(),
		Phases:     f.phases(),
		Recent:     f.recent(),
		Sums:       f.sums(),
	}
	run.Host.Env = maps.Clone(f.Host.Env)
	run.MachineBefore, run.MachineAfter = f.machine()
	if run.Window != nil && run.Window.Status == profile.StatusRunning {
		run.Window.Status = run.Status
	}
	f.fillRequests(run)
	f.fillGroups(run)
	if f.Part != nil {
		f.fillStretch(run)
	}

	if run.Status == profile.StatusInterrupted {
		run.Notes = append(run.Notes, "the process ended without Stop; what it had not yet written is missing, as a rule up to its last second, so the open phases' peaks are lower bounds")
	}
	run.Notes = append(run.Notes, caveats(run)...)
	if n := f.cardGroups(); n < len(f.Groups) {
		run.Notes = append(run.Notes, fmt.Sprintf("with %d cards, only the first %d groups have figures of them", len(f.Devices), n-1))
	}
	return run
}

// copyOf returns a pointer to a copy of *p, or nil if p is nil.
func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return ptr(*p)
}

func (f *Fold) fillRequests(run *profile.Run) {
	figures := f.requestFigures()
	run.Throughput = figures.throughput
	run.Upstream = figures.upstream
	run.Labels = figures.labels
	run.Attrs = figures.attrs
	run.Slowest = figures.slowest
	run.Notes = append(run.Notes, figures.notes...)
	for i := range run.Slowest {
		r := &run.Slowest[i]
		r.StartedAt = run.TimeAt(float64(r.Start) / 1e9)
	}
	if run.Throughput != nil {
		run.Throughput.ByConcurrency = f.byConcurrency()
	}
}

func (f *Fold) fillGroups(run *profile.Run) {
	var output int64
	if run.Throughput != nil {
		output = run.Throughput.OutputTokens
	}
	run.Total = f.figures(f.Groups[0], output)
	run.Total.Open = 0
	run.Total.OverlapShare = 0
	leaveOutWarmups(run)
	f.dropUncountedRates(run)
	run.Groups = map[string]*profile.Group{}
	for _, g := range f.Groups[1:] {
		if f.Part == nil || !g.idle() {
			run.Groups[g.Name] = ptr(f.figures(g, g.Tokens))
		}
	}
}

// fillStretch says which stretch the run covers, and takes out the phases of other times.
func (f *Fold) fillStretch(run *profile.Run) {
	c := &profile.Coverage{
		FromS:        float64(f.Part.From) / 1e9,
		ToS:          float64(f.Now) / 1e9,
		RunStartedAt: f.Header.StartedAt,
		MissingS:     float64(f.Now-f.Part.From-f.Groups[0].Wall) / 1e9,
	}
	run.Stretch = c
	c.From = run.TimeAt(c.FromS)
	c.To = run.TimeAt(c.ToS)
	run.StartedAt = c.From

	if open := f.openAtEnd(); run.Throughput != nil {
		run.Throughput.Requests.Open = open
	} else if open > 0 {
		run.Throughput = &profile.Throughput{Requests: profile.Requests{Open: open}}
	}
	run.Phases = slices.DeleteFunc(run.Phases, func(p profile.Phase) bool {
		return p.StartS > c.ToS || (p.StartS < c.FromS && p.EndS <= c.FromS)
	})
}

// openAtEnd returns how many requests were open as a stretch ended. A stretch can
// end between two batches, so a fresh reading is better than the tallies.
func (f *Fold) openAtEnd() int64 {
	const fresh = 0.1e9
	if s, ok := f.latest(series.OpenRequests); ok && f.Now-s.At < fresh {
		return int64(s.Last)
	}
	return max(f.openRequests(), 0)
}

func (f *Fold) status(live bool) profile.Status {
	switch {
	case !f.Ended && live:
		return profile.StatusRunning
	case !f.Ended:
		return profile.StatusInterrupted
	case f.Failure != "":
		return profile.StatusFailed
	}
	return profile.StatusOK
}

func (f *Fold) sampler() profile.Sampler {
	s := profile.Sampler{HzTarget: f.Header.FastHz, HzSlowedTo: f.slowedTo()}
	if pacedTime := f.LastPaced - f.start().PacedFrom; f.Paced > 0 && pacedTime > 0 {
		s.HzAchieved = ptr(float64(f.Paced) / (float64(pacedTime) / 1e9))
		s.MaxGapMS = ptr(float64(max(f.MaxGap, f.Now-f.LastPaced)) / 1e6)
	}
	first, last := view{f: f}.stream(series.OwnCPU)
	s.CPUS = seconds(last)
	if last != nil && f.start().From > 0 {
		s.CPUS = seconds(ptr(*last - *first))
	}
	return s
}

func (f *Fold) machine() (before, after profile.Machine) {
	v := view{f: f}
	before.Load1, after.Load1 = v.stream(series.Load1)
	first, last := v.stream(series.Available)
	before.MemoryAvailableBytes, after.MemoryAvailableBytes = whole(first), whole(last)
	first, last = v.stream(series.SwapUsed)
	before.SwapUsedBytes, after.SwapUsedBytes = whole(first), whole(last)
	return before, after
}

func (f *Fold) disks() []profile.Disk {
	disks := []profile.Disk{}
	for _, s := range f.Series {
		if name, ok := strings.CutPrefix(s.Source, series.DiskPrefix); ok && s.Name == series.Read {
			v := view{f, f.Groups[0], s.Source}
			disks = append(disks, profile.Disk{
				Name:       name,
				ReadBytes:  whole(v.amount(series.Read)),
				WriteBytes: whole(v.amount(series.Written)),
				BusyShare:  share(v.rate(series.DiskBusy)),
			})
		}
	}
	return disks
}

// phases lists the phases that were recorded one by one. A group that is open
// at the end is always among them, so that a kill names what was running.
func (f *Fold) phases() []profile.Phase {
	end := float64(f.Now) / 1e9
	phases := make([]profile.Phase, 0, len(f.Phases))
	shownOpen := map[string]bool{}
	for _, p := range f.Phases {
		if p.Unfinished {
			// A recording can be cut between a tick and its batch.
			if g := f.groupByName[p.Group]; g != nil && g.Open == 0 {
				continue
			}
			p.EndS = end
			shownOpen[p.Group] = true
		}
		if p.Group != "" {
			p.Meta = maps.Clone(p.Meta)
			phases = append(phases, p)
		}
	}
	for _, g := range f.Groups[1:] {
		if g.Open > 0 && !shownOpen[g.Name] {
			phases = append(phases, profile.Phase{Name: g.Name, Group: g.Name, StartS: float64(g.Since) / 1e9, EndS: end, Unfinished: true})
		}
	}
	return phases
}

// CountOwnKill adds to an interrupted run the OOM kill that ended it, given the
// cgroup's count of kills since. A later kill may have been another process's,
// so it counts only if this one held at least half of the limit.
func (f *Fold) CountOwnKill(run *profile.Run, kills int64) {
	first, last := view{f: f}.stream(series.OOMKills)
	held := run.Total.Memory.RSSEndBytes
	limit := run.Host.MemoryLimitBytes
	if last == nil || held == nil || limit == nil {
		return
	}
	if float64(kills) > *last && *held >= *limit/2 {
		run.Total.Memory.OOMKills = ptr(int64(*last-*first) + 1)
	}
}
