package phase

import (
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxGroups = 512
	maxName   = 128
	// maxListed phases are listed one by one, and after that each group's first.
	maxListed = 1000
	// overflowName takes the groups, or labels, past their cap.
	overflowName = "(other)"
	// A group cannot be called "total": that key holds the whole run's verdict.
	renamedTotal = "total (phase)"
)

// spans is the state behind Recorder.mu. One lock serves all groups, because
// overlap between them needs one order of events.
type spans struct {
	groups  map[string]*group
	recent  [2]*group
	changed []*group // since the last tick
	free    []*slot
	mark    Span

	now        int64 // the latest time seen; clocks are read outside the lock
	stopped    bool
	openGroups int64
	overlap    int64 // time so far with two or more groups open
	cutAt      int64 // now and overlap at the last tick
	cutOverlap int64
	reads      budget

	listed   []profile.Phase
	dirty    [maxListed + maxGroups + 1]bool
	relisted []int // positions in listed that changed since the last drain

	unlisted, overflowed, endedTwice bool
}

type group struct {
	profile.Activity // sums since the last tick, and the present state
	changed          bool
	at, overlapAt    int64 // spans.now and spans.overlap when last brought up to date
	reads            budget
	edged            bool // its opening was read, so its closing will be
	seen             bool
	window           *window // if its phases are the window's steps
	durations        profile.Sketch
}

func (s *spans) init() {
	s.groups = map[string]*group{}
	s.listed = make([]profile.Phase, 0, maxListed)
	s.relisted = make([]int, 0, len(s.dirty))
}

// advance moves the clock to now, never back, and returns it.
func (s *spans) advance(now int64) int64 {
	if now > s.now && !s.stopped {
		if s.openGroups > 1 {
			s.overlap += now - s.now
		}
		s.now = now
	}
	return s.now
}

// touch brings g's sums up to the clock. The fold carries a group that did not
// change up to the last tick by itself, so the sums start from there.
func (s *spans) touch(g *group) {
	if !g.changed {
		g.changed, g.at, g.overlapAt = true, s.cutAt, s.cutOverlap
		s.changed = append(s.changed, g)
	}
	if g.Open > 0 {
		g.Wall += s.now - g.at
		g.Busy += (s.now - g.at) * g.Open
		g.Overlap += s.overlap - g.overlapAt
	}
	g.at, g.overlapAt = s.now, s.overlap
}

func (s *spans) group(name string) *group {
	// A loop has one name, or two by turns; comparing costs less than hashing.
	for _, g := range &s.recent {
		if g != nil && g.Group == name {
			return g
		}
	}
	g := s.groups[name]
	if g == nil {
		g = s.newGroup(name)
	}
	s.recent = [2]*group{g, s.recent[0]}
	return g
}

func (s *spans) newGroup(name string) *group {
	if g := s.groups[overflowName]; g != nil && len(s.groups) > maxGroups && name != "" && name != profile.TotalName && len(name) <= maxName && utf8.ValidString(name) {
		return g // without the copy that cleanName makes
	}
	switch name = cleanName(name); {
	case s.groups[name] != nil:
	case name == profile.TotalName:
		return s.group(renamedTotal)
	case len(s.groups) >= maxGroups:
		s.overflowed, name = true, overflowName
	}
	if s.groups[name] == nil {
		s.groups[name] = &group{Activity: profile.Activity{Group: name}}
	}
	return s.groups[name]
}

func cleanName(name string) string {
	if name == "" {
		return "(unnamed)"
	}
	return text.Clip(name, maxName)
}

// A budget spaces out readings at edges: each pushes it forward, and time
// catches up with it.
type budget struct{ spentUntil int64 }

// A pair of readings costs some 30 µs, so these rates keep them near 0.15% of
// a core. A group that has been quiet may draw on a reserve that hot ones
// cannot, so that a hot loop does not cost a rare phase its figures.
const (
	groupSpacing = int64(50 * time.Millisecond)
	totalSpacing = int64(20 * time.Millisecond)
	groupBurst   = 100 * groupSpacing
	totalBurst   = 200 * totalSpacing
	totalReserve = 50 * totalSpacing
)

func (s *spans) mayRead(g *group, now int64) bool {
	ahead := g.reads.spentUntil - now
	if ahead >= groupBurst {
		return false
	}
	limit := totalBurst
	if ahead <= 0 {
		limit += totalReserve
	}
	if s.reads.spentUntil-now >= limit {
		return false
	}
	g.reads.spentUntil = max(g.reads.spentUntil, now) + groupSpacing
	s.reads.spentUntil = max(s.reads.spentUntil, now) + totalSpacing
	return true
}

// drainActivity appends what groups did since the last tick, and returns the
// time in which several were open.
func (s *spans) drainActivity(dst []profile.Activity) (_ []profile.Activity, overlap int64) {
	for _, g := range s.changed {
		s.touch(g)
		dst = append(dst, g.Activity)
		g.Begun, g.Tokens, g.Wall, g.Busy, g.Overlap = 0, 0, 0, 0, 0
		g.changed = false
	}
	s.changed = s.changed[:0]
	overlap = s.overlap - s.cutOverlap
	s.cutAt, s.cutOverlap = s.now, s.overlap
	return dst, overlap
}

func (s *spans) relist(i int) {
	if !s.dirty[i] {
		s.dirty[i], s.relisted = true, append(s.relisted, i)
	}
}

func (s *spans) drainDetail() (phases map[int]profile.Phase, durations map[string]*profile.Sketch) {
	for _, i := range s.relisted {
		if phases == nil {
			phases = map[int]profile.Phase{}
		}
		s.dirty[i] = false
		s.listed[i].Name = cleanName(s.listed[i].Name)
		p := s.listed[i]
		p.Meta = maps.Clone(p.Meta)
		phases[i] = p
	}
	s.relisted = s.relisted[:0]
	for name, g := range s.groups {
		if g.durations.IsZero() {
			continue
		}
		if durations == nil {
			durations = map[string]*profile.Sketch{}
		}
		taken := g.durations
		durations[name], g.durations = &taken, profile.Sketch{}
	}
	return phases, durations
}

// noteLimits words what the hot path only flagged. It needs mu.
func (r *Recorder) noteLimits() {
	s := &r.spans
	if s.unlisted {
		r.note(fmt.Sprintf("phases lists the first %d and each group's first; groups count them all", maxListed))
	}
	if s.overflowed {
		r.note(fmt.Sprintf("there were more than %d groups; the rest are folded into %q (give phases with unique names a Group)", maxGroups, overflowName))
	}
	if s.groups[renamedTotal] != nil {
		r.note(fmt.Sprintf("the group %q appears as %q, since that name stands for the whole run", profile.TotalName, renamedTotal))
	}
	if s.endedTwice || r.hot.endedTwice.Load() {
		r.note("a phase was used again after its End; only the first End counted")
	}
	s.unlisted, s.overflowed, s.endedTwice = false, false, false
}
