package phase

import (
	"maps"
	"strings"

	"github.com/scope/scope/profile"
)

// maxListed phases are listed one by one. After that, only the first phase of
// each group is.
const maxListed = 1000

// notListed is the position of a phase that is not in the list.
const notListed = -1

// A phaseList holds the phases that the report shows one by one.
type phaseList struct {
	entries []listEntry
	leftOut bool // some phase was not listed
}

type listEntry struct {
	profile.Phase
	changed bool // since the last drain
}

func newPhaseList() phaseList {
	return phaseList{entries: make([]listEntry, 0, maxListed)}
}

// add lists a phase of g that begins now, if there is room. It returns the
// phase's position, or notListed.
func (l *phaseList) add(g *group, name string, now int64) int {
	if len(l.entries) >= maxListed && g.listed {
		l.leftOut = true
		return notListed
	}
	g.listed = true
	phase := profile.Phase{Name: name, Group: g.Group, StartS: seconds(now), Unfinished: true}
	l.entries = append(l.entries, listEntry{Phase: phase, changed: true})
	return len(l.entries) - 1
}

// edit returns the phase at a position, and has the next drain report it again.
func (l *phaseList) edit(position int) *profile.Phase {
	entry := &l.entries[position]
	entry.changed = true
	return &entry.Phase
}

// drain returns copies of the phases that changed since the last drain, by
// position. It returns nil if none did.
func (l *phaseList) drain() map[int]profile.Phase {
	var changed map[int]profile.Phase
	for i := range l.entries {
		entry := &l.entries[i]
		if !entry.changed {
			continue
		}
		if changed == nil {
			changed = map[int]profile.Phase{}
		}
		entry.changed = false
		// The name may be part of a much larger string, which should not be kept.
		// Copying it allocates, so that is done here and not in Begin.
		entry.Name = strings.Clone(cleanName(entry.Name))
		phase := entry.Phase
		phase.Meta = maps.Clone(phase.Meta)
		changed[i] = phase
	}
	return changed
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
