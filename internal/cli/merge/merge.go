// Package merge joins the runs of ranks or replicas into one.
package merge

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// MaxRuns is how many runs can be merged.
const MaxRuns = 10000

// These keep the merged run within what a reader takes.
const maxGroups, maxLabels, maxCards, maxCardGroups = 600, 128, 8192, 40000

// A rank is one run, placed in the merged one's time.
type rank struct {
	*profile.Run
	name, path string
	offset     int64
}

// Paths merges the runs at paths.
func Paths(paths []string) (*profile.Run, error) {
	if len(paths) > MaxRuns {
		return nil, fmt.Errorf("%d runs are more than the %d that can be merged", len(paths), MaxRuns)
	}
	var ranks []*rank
	given, names := map[string]string{}, map[string]int{}
	for _, path := range paths {
		run, _, err := replay.Load(path)
		switch {
		case err != nil:
			return nil, err
		case len(run.Ranks) > 0:
			return nil, fmt.Errorf("%s is a merged run: name the runs that it was made from", path)
		case run.StartedAt.Unix() <= 0:
			return nil, fmt.Errorf("%s has no started_at", path)
		case len(ranks) > 0 && filepath.Dir(ranks[0].path) == filepath.Dir(filepath.Clean(path)) && run.WorldSize != ranks[0].WorldSize:
			return nil, fmt.Errorf("%s is one of %d ranks and %s one of %d, so they are of different jobs", path, max(run.WorldSize, 1), ranks[0].path, max(ranks[0].WorldSize, 1))
		case run.Status == profile.StatusRunning:
			return nil, fmt.Errorf("%s is still running", path)
		}
		id := cmp.Or(run.ID, fmt.Sprint(run.Host.Hostname, run.StartedAt, run.DurationS, run.Label))
		if first, twice := given[id]; twice {
			return nil, fmt.Errorf("%s is the same run as %s, and would count twice", path, first)
		}
		r := &rank{Run: run, path: filepath.Clean(path), name: filepath.Base(path)}
		if r.name == store.RunFile {
			r.name = filepath.Base(filepath.Dir(path))
		}
		given[id], ranks = path, append(ranks, r)
		names[r.name]++
	}
	for _, r := range ranks {
		if names[r.name] > 1 {
			r.name = r.path
		}
	}
	return join(ranks), nil
}

// A merger builds the merged run.
type merger struct {
	*profile.Run
	ranks   []*rank
	hasCard map[string]bool
	unknown []string // whose rates cannot be told
}

func join(ranks []*rank) *profile.Run {
	first := slices.MinFunc(ranks, func(a, b *rank) int { return a.StartedAt.Compare(b.StartedAt) })
	m := &merger{ranks: ranks, hasCard: map[string]bool{}, Run: &profile.Run{
		Schema: profile.Schema, ID: fmt.Sprintf("%016x", rand.Uint64()), Tool: first.Tool, Label: first.Label, Status: profile.StatusOK,
		StartedAt: first.StartedAt, Host: first.Host, Model: first.Model, Sampler: profile.Sampler{HzTarget: first.Sampler.HzTarget},
		Devices: []profile.Device{}, Disks: []profile.Disk{}, Phases: []profile.Phase{},
		Groups: map[string]*profile.Group{}, Sums: &profile.Sums{Durations: map[string]*profile.Sketch{}},
		Diagnosis: profile.Diagnosis{Verdicts: map[string]profile.Verdict{}, Findings: []profile.Finding{}, Stalls: []profile.Stall{}},
		Notes: []string{"counts and CPU time are sums over the ranks; a peak is the highest rank's; a verdict is that of the rank that spent longest in the group",
			"gauges, and other figures of one process or machine, are in each rank's own run.json"},
	}}
	groups := map[string]bool{}
	for _, r := range ranks {
		r.offset = int64(r.StartedAt.Sub(first.StartedAt))
		m.addRank(r)
		m.addDiagnosis(r)
		for name := range r.Groups {
			groups[name] = true
		}
	}
	m.markSlowest()
	m.mergeRequests()
	for _, name := range m.capped(groups, maxGroups, "groups") {
		if m.Groups[name] = m.mergeGroup(name); len(groups)*len(m.Devices) > maxCardGroups {
			m.Groups[name].GPUs = nil
			m.note("with so many cards and groups, only the total has figures of cards")
		}
	}
	m.Total = *m.mergeGroup(profile.TotalName)
	if m.unknown != nil {
		m.note("the ranks were idle at times that were not kept, so wall_s is a lower bound and there is no joint rate for: " + text.List(m.unknown))
	}
	if first.WorldSize > len(ranks) {
		m.note(fmt.Sprintf("the job had %d ranks, and only %d are here", first.WorldSize, len(ranks)))
	}
	m.addRanksNotes()
	slices.SortStableFunc(m.Phases, func(a, b profile.Phase) int { return cmp.Compare(a.StartS, b.StartS) })
	return m.Run
}

func (m *merger) capped(names map[string]bool, most int, what string) []string {
	if len(names) > most {
		m.note(fmt.Sprintf("of %d %s, only the first %d by name are given; totals hold them all", len(names), what, most))
	}
	return slices.Sorted(maps.Keys(names))[:min(len(names), most)]
}

func (m *merger) note(note string) {
	if !slices.Contains(m.Notes, note) {
		m.Notes = append(m.Notes, note)
	}
}

// addRanksNotes says whose each is, since it need not hold for the merged run.
func (m *merger) addRanksNotes() {
	const most = 50
	var notes []string
	whose := map[string][]string{}
	for _, r := range m.ranks {
		for _, note := range r.Notes {
			if whose[note] = append(whose[note], r.name); len(whose[note]) == 1 {
				notes = append(notes, note)
			}
		}
	}
	for _, note := range notes[:min(len(notes), most)] {
		if len(whose[note]) == len(m.ranks) {
			whose[note] = []string{"each rank on its own"}
		}
		m.note("in " + text.List(whose[note]) + ": " + note)
	}
}

func (m *merger) addRank(r *rank) {
	k := profile.Rank{
		Name: r.name, ID: r.ID, Hostname: r.Host.Hostname, Status: r.Status, DurationS: r.DurationS,
		RSSPeakBytes: r.Total.Memory.RSSPeakBytes, GPUMemoryPeakBytes: figures.GPUPeak(&r.Total),
	}
	k.Cause = r.Diagnosis.Verdicts[longestGroup(r.Run)].Cause
	if t := r.Throughput; t != nil {
		k.OutputTokensPerS, k.DecodeTokensPerS = t.OutputTokensPerS, t.DecodeTokensPerS
	}
	m.Ranks, m.DurationS = append(m.Ranks, k), max(m.DurationS, seconds(r.offset)+r.DurationS)

	if r.Status != profile.StatusOK && m.Status != profile.StatusFailed {
		m.Status, m.Error = r.Status, r.name+": "+cmp.Or(r.Error, string(r.Status))
	}
	if r.Label != m.Label {
		m.Label = ""
	}
	if r.Host.Hostname != m.ranks[0].Host.Hostname {
		m.Host = profile.Host{}
		m.note("the ranks are on several machines, so host is empty, and times rest on their clocks agreeing")
	}
	if m.Model != nil && (r.Model == nil || r.Model.SizeBytes != m.Model.SizeBytes) {
		m.Model = nil
	}
	if r.Window != nil {
		m.note("windows are not merged: each rank's is in its own run.json")
	}
	r.nameCards()
	for _, d := range r.Devices {
		if !m.hasCard[d.UUID] && len(m.Devices) < maxCards {
			m.Devices, m.hasCard[d.UUID] = append(m.Devices, d), true
		} else if !m.hasCard[d.UUID] {
			m.note(fmt.Sprintf("only the first %d cards are given", maxCards))
		}
	}
	// Each group's first phase keeps the groups in order.
	for _, p := range r.Phases {
		if len(m.Phases) < maxGroups && !slices.ContainsFunc(m.Phases, func(o profile.Phase) bool { return o.Group == p.Group }) {
			p.StartS, p.EndS = p.StartS+seconds(r.offset), p.EndS+seconds(r.offset)
			m.Phases = append(m.Phases, p)
		}
	}
}

// nameCards adds the host to the name of a card that has no UUID of its own.
func (r *rank) nameCards() {
	name := func(uuid *string) {
		if strings.HasPrefix(*uuid, "AMD-card") {
			*uuid += "@" + r.Host.Hostname
		}
	}
	for i := range r.Devices {
		name(&r.Devices[i].UUID)
	}
	for _, group := range append(r.GroupNames(), profile.TotalName) {
		for i := range r.Group(group).GPUs {
			name(&r.Group(group).GPUs[i].UUID)
		}
	}
}

func (m *merger) markSlowest() {
	decoded := !slices.ContainsFunc(m.Ranks, func(k profile.Rank) bool { return k.DecodeTokensPerS == nil })
	slowest := 0
	for i, k := range m.Ranks {
		if s := m.Ranks[slowest]; (decoded && *k.DecodeTokensPerS < *s.DecodeTokensPerS) || (!decoded && k.DurationS > s.DurationS) {
			slowest = i
		}
	}
	m.Ranks[slowest].Slowest = len(m.Ranks) > 1
}

// addDiagnosis keeps each finding once, and the worst stalls. Their evidence
// points into the rank's own run.json, so it stays there.
func (m *merger) addDiagnosis(r *rank) {
	d := &m.Diagnosis
	for _, f := range r.Diagnosis.Findings {
		if !slices.ContainsFunc(d.Findings, func(o profile.Finding) bool { return o.Rule == f.Rule && o.Severity == f.Severity }) {
			f.Summary, f.Evidence = r.name+": "+f.Summary, []profile.Evidence{}
			d.Findings = append(d.Findings, f)
		}
	}
	order := []profile.Severity{profile.Critical, profile.Warning, profile.Info}
	slices.SortStableFunc(d.Findings, func(a, b profile.Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	for _, s := range r.Diagnosis.Stalls {
		s.AtS, s.Detail, s.Evidence = s.AtS+seconds(r.offset), r.name+": "+s.Detail, []profile.Evidence{}
		d.Stalls = append(d.Stalls, s)
	}
	const kept = 10
	slices.SortStableFunc(d.Stalls, func(a, b profile.Stall) int { return cmp.Compare(b.GapMS, a.GapMS) })
	d.Stalls = d.Stalls[:min(len(d.Stalls), kept)]
}

// longestGroup names the longest group, preferring those with tokens, or else "total".
func longestGroup(r *profile.Run) string {
	main, best := profile.TotalName, &profile.Group{}
	for _, name := range r.GroupNames() {
		g := r.Groups[name]
		if counted := g.Tokens != nil; (counted && best.Tokens == nil) || (counted == (best.Tokens != nil) && g.WallS > best.WallS) {
			main, best = name, g
		}
	}
	return main
}
