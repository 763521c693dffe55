package merge

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// addRank lists a rank, and drops from the run's description what that rank does not share.
func (m *merger) addRank(r *rank) {
	entry := profile.Rank{
		Name:               r.name,
		ID:                 r.ID,
		Hostname:           r.Host.Hostname,
		Status:             r.Status,
		DurationS:          r.DurationS,
		RSSPeakBytes:       r.Total.Memory.RSSPeakBytes,
		GPUMemoryPeakBytes: figures.GPUPeak(&r.Total),
		Cause:              r.Diagnosis.Verdicts[mainGroup(r.Run)].Cause,
	}
	if r.Throughput != nil {
		entry.OutputTokensPerS = r.Throughput.OutputTokensPerS
		entry.DecodeTokensPerS = r.Throughput.DecodeTokensPerS
	}
	m.Ranks = append(m.Ranks, entry)
	m.DurationS = max(m.DurationS, seconds(r.offset)+r.DurationS)

	// The first failure is the likely cause of the others, so it stays.
	if r.Status != profile.StatusOK && m.Status != profile.StatusFailed {
		m.Status = r.Status
		m.Error = r.name + ": " + cmp.Or(r.Error, string(r.Status))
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
}

// mainGroup names the longest group, preferring those with tokens, or else "total".
func mainGroup(r *profile.Run) string {
	name := profile.TotalName
	best := &profile.Group{}
	for _, candidate := range r.GroupNames() {
		g := r.Groups[candidate]
		wins := g.WallS > best.WallS
		if (g.Tokens != nil) != (best.Tokens != nil) {
			wins = g.Tokens != nil
		}
		if wins {
			name = candidate
			best = g
		}
	}
	return name
}

// markSlowest marks the rank that decoded most slowly or, unless all decoded, ran longest.
func (m *merger) markSlowest() {
	if len(m.Ranks) < 2 {
		return
	}
	slower := func(a, b profile.Rank) bool { return *a.DecodeTokensPerS < *b.DecodeTokensPerS }
	if slices.ContainsFunc(m.Ranks, func(r profile.Rank) bool { return r.DecodeTokensPerS == nil }) {
		slower = func(a, b profile.Rank) bool { return a.DurationS > b.DurationS }
	}
	slowest := &m.Ranks[0]
	for i := range m.Ranks {
		if slower(m.Ranks[i], *slowest) {
			slowest = &m.Ranks[i]
		}
	}
	slowest.Slowest = true
}

// addCards lists each card once, however many ranks read it.
func (m *merger) addCards(r *rank) {
	r.nameCards()
	for _, d := range r.Devices {
		switch {
		case m.hasCard[d.UUID]:
		case len(m.Devices) == maxCards:
			m.note(fmt.Sprintf("only the first %d cards are given", maxCards))
		default:
			m.hasCard[d.UUID] = true
			m.Devices = append(m.Devices, d)
		}
	}
}

// nameCards adds the host to the name of a card that has no UUID of its own. Cards
// in the same slot of two machines would otherwise be taken for one.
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

// addPhases keeps the first phase of each group, which is what puts groups in order in a report.
func (m *merger) addPhases(r *rank) {
	for _, p := range r.Phases {
		listed := slices.ContainsFunc(m.Phases, func(other profile.Phase) bool { return other.Group == p.Group })
		if listed || len(m.Phases) == maxGroups {
			continue
		}
		p.StartS += seconds(r.offset)
		p.EndS += seconds(r.offset)
		m.Phases = append(m.Phases, p)
	}
}

// mergeProcesses lists the processes of all ranks or, if there are too many, the largest.
func (m *merger) mergeProcesses() {
	for _, r := range m.ranks {
		for _, p := range r.Processes {
			p.Rank = cmp.Or(p.Rank, r.number())
			m.Processes = append(m.Processes, p)
		}
	}
	if len(m.Processes) <= maxProcesses {
		return
	}
	m.note(fmt.Sprintf("of %d processes, only the %d with most memory are listed", len(m.Processes), maxProcesses))
	peak := func(p profile.Process) int64 { return *cmp.Or(p.RSSPeakBytes, new(int64)) }
	slices.SortStableFunc(m.Processes, func(a, b profile.Process) int { return cmp.Compare(peak(b), peak(a)) })
	m.Processes = m.Processes[:maxProcesses]
}

// number returns the N of a run that a launcher put in the folder rank-N, or nil.
func (r *rank) number() *int64 {
	folder := strings.TrimSuffix(r.path, string(filepath.Separator)+store.RunFile)
	digits, isRank := strings.CutPrefix(filepath.Base(folder), "rank-")
	n, err := strconv.ParseInt(digits, 10, 64)
	if !isRank || err != nil || r.WorldSize == 0 {
		return nil
	}
	return &n
}
