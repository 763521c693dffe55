// Package merge joins the runs of ranks or replicas into one. It is the work of "scope merge".
//
// It starts from finished runs, and not from their recordings. Each is a rank of the
// merged run, and is placed in that run's time by its wall clock. Percentiles come from
// the sketches in each run's sums, so they are those of the pooled values. Counts add
// up, and a rate is taken over the time in which any rank was at work. A figure that
// the ranks' own cannot settle is absent, with a note.
package merge

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// These keep the merged run within what a reader takes.
const (
	maxGroups     = 600
	maxCards      = 8192
	maxCardGroups = 40000 // cards times groups
	maxProcesses  = 128
	maxRankNotes  = 50
)

// Paths merges the runs at paths.
func Paths(paths []string) (*profile.Run, error) {
	ranks, err := readRanks(paths)
	if err != nil {
		return nil, err
	}
	return join(ranks), nil
}

// A merger builds the merged run.
type merger struct {
	*profile.Run
	ranks   []*rank
	hasCard map[string]bool
	// unknown names the groups and sets of requests whose rates cannot be told.
	unknown []string
}

func join(ranks []*rank) *profile.Run {
	first := slices.MinFunc(ranks, func(a, b *rank) int { return a.StartedAt.Compare(b.StartedAt) })
	m := &merger{Run: emptyRun(first.Run), ranks: ranks, hasCard: map[string]bool{}}
	for _, r := range ranks {
		r.offset = int64(r.StartedAt.Sub(first.StartedAt))
		m.addRank(r)
		m.addCards(r)
		m.addPhases(r)
		m.addDiagnosis(r)
	}
	slices.SortStableFunc(m.Phases, func(a, b profile.Phase) int { return cmp.Compare(a.StartS, b.StartS) })
	m.markSlowest()
	m.mergeProcesses()
	m.mergeRequests()
	m.mergeGroups()
	m.leaveOutWarmups()

	if m.unknown != nil {
		m.note("the ranks were idle at times that were not kept, so wall_s is approximate and there is no joint rate for: " + text.List(m.unknown))
	}
	if first.WorldSize > len(ranks) {
		m.note(fmt.Sprintf("the job had %d ranks, and only %d are here", first.WorldSize, len(ranks)))
	}
	m.addRanksNotes()
	return m.Run
}

// emptyRun returns a run with the description of the rank that started first, and no figures.
func emptyRun(first *profile.Run) *profile.Run {
	return &profile.Run{
		Schema:    profile.Schema,
		ID:        fmt.Sprintf("%016x", rand.Uint64()),
		Tool:      first.Tool,
		Label:     first.Label,
		Status:    profile.StatusOK,
		StartedAt: first.StartedAt,
		Host:      first.Host,
		Model:     first.Model,
		Sampler:   profile.Sampler{HzTarget: first.Sampler.HzTarget},
		// run.json has these keys even when they are empty.
		Devices:   []profile.Device{},
		Disks:     []profile.Disk{},
		Phases:    []profile.Phase{},
		Groups:    map[string]*profile.Group{},
		Sums:      &profile.Sums{Durations: map[string]*profile.Sketch{}},
		Diagnosis: profile.Diagnosis{Verdicts: map[string]profile.Verdict{}, Findings: []profile.Finding{}, Stalls: []profile.Stall{}},
		Notes: []string{
			"counts and CPU time are sums over the ranks; a peak is the highest rank's; a verdict is that of the rank that spent longest in the group",
			"gauges, and other figures of one process or machine, are in each rank's own run.json",
		},
	}
}

// mergeGroups merges each group that any rank has, and the total.
func (m *merger) mergeGroups() {
	found := map[string]bool{}
	for _, r := range m.ranks {
		for name := range r.Groups {
			found[name] = true
		}
	}
	names := slices.Sorted(maps.Keys(found))
	if len(names) > maxGroups {
		m.note(fmt.Sprintf("of %d groups, only the first %d by name are given; totals hold them all", len(names), maxGroups))
		names = names[:maxGroups]
	}
	for _, name := range names {
		m.Groups[name] = m.mergeGroup(name)
		if len(found)*len(m.Devices) > maxCardGroups {
			m.Groups[name].GPUs = nil
			m.note("with so many cards and groups, only the total has figures of cards")
		}
	}
	m.Total = *m.mergeGroup(profile.TotalName)
}

// note adds a note, unless it is there already.
func (m *merger) note(note string) {
	if !slices.Contains(m.Notes, note) {
		m.Notes = append(m.Notes, note)
	}
}

// addRanksNotes says whose each note is, since it need not hold for the merged run.
func (m *merger) addRanksNotes() {
	var notes []string
	whose := map[string][]string{}
	for _, r := range m.ranks {
		for _, note := range r.Notes {
			if whose[note] == nil {
				notes = append(notes, note)
			}
			whose[note] = append(whose[note], r.name)
		}
	}
	for _, note := range notes[:min(len(notes), maxRankNotes)] {
		owners := text.List(whose[note])
		if len(whose[note]) == len(m.ranks) {
			owners = "each rank on its own"
		}
		m.note("in " + owners + ": " + note)
	}
	if len(notes) > maxRankNotes {
		m.note(fmt.Sprintf("%d more notes are in the ranks' own run.json", len(notes)-maxRankNotes))
	}
}
