package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// Run returns the run so far, with its stalls but no causes for them. If the records have not
// ended, its status is running if live, and otherwise interrupted.
func (f *Fold) Run(live bool) *profile.Run {
	h := f.Header
	run := &profile.Run{
		Schema:    profile.Schema,
		Tool:      h.Tool,
		ID:        h.ID,
		WorldSize: h.WorldSize,
		Label:     h.Label,
		Status:    f.status(live),
		Error:     f.Failure,
		Command:   slices.Clone(h.Command),
		StartedAt: h.StartedAt,
		DurationS: float64(f.Now) / 1e9,
		Host:      f.Host,
		Devices:   append([]profile.Device{}, f.Devices...),
		Growth:    f.Troughs.growth(f.Now),
		Diagnosis: profile.Diagnosis{Stalls: f.worstStalls()},
		Disks:     f.disks(),
		Sampler:   f.sampler(),
		Phases:    f.phases(),
		Groups:    map[string]*profile.Group{},
		Sums:      f.sums(),
	}
	if f.Exit != nil {
		run.Exit = ptr(*f.Exit)
	}
	if f.Window != nil {
		if run.Window = ptr(*f.Window); run.Window.Status == profile.StatusRunning {
			run.Window.Status = run.Status
		}
	}
	if f.Model != nil {
		run.Model = ptr(*f.Model)
	}
	run.Host.Env = maps.Clone(f.Host.Env)
	run.MachineBefore, run.MachineAfter = f.machine()

	var output int64
	for label, tally := range f.Labels {
		if run.Labels == nil {
			run.Labels = map[string]*profile.Throughput{}
		}
		run.Labels[label] = throughput(cmp.Or(tally, &profile.Tally{}))
	}
	run.Upstream, run.Recent = throughput(f.Upstream), f.recent()
	if run.Throughput = throughput(f.Requests); run.Throughput != nil {
		run.Throughput.ByConcurrency = f.Levels.list()
		output = run.Throughput.OutputTokens
	}
	run.Total = f.figures(f.Groups[0], output)
	run.Total.Open, run.Total.OverlapShare = 0, 0
	for _, g := range f.Groups[1:] {
		run.Groups[g.Name] = ptr(f.figures(g, g.Tokens))
	}
	run.Notes = append(append([]string{}, f.Notes...), caveats(run)...)
	if n := f.cardGroups(); n < len(f.Groups) {
		run.Notes = append(run.Notes, fmt.Sprintf("with %d cards, only the first %d groups have figures of them", len(f.Devices), n-1))
	}
	return run
}

func throughput(t *profile.Tally) *profile.Throughput {
	if t == nil {
		return nil
	}
	return ptr(t.Throughput())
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
	s := profile.Sampler{HzTarget: f.Header.FastHz}
	if f.Paced > 0 && f.LastPaced > 0 {
		s.HzAchieved = ptr(float64(f.Paced) / (float64(f.LastPaced) / 1e9))
		s.MaxGapMS = ptr(float64(max(f.MaxGap, f.Now-f.LastPaced)) / 1e6)
	}
	_, own := view{f: f}.stream(series.OwnCPU)
	s.CPUS = seconds(own)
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
			p.EndS, shownOpen[p.Group] = end, true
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
	held, limit := run.Total.Memory.RSSEndBytes, run.Host.MemoryLimitBytes
	if last != nil && float64(kills) > *last && held != nil && limit != nil && *held >= *limit/2 {
		run.Total.Memory.OOMKills = ptr(int64(*last-*first) + 1)
	}
}
