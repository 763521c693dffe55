package phase

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxGroups = 512
	// maxName bounds the bytes in the name of a phase, a group or a label.
	maxName = 128
	// overflowName takes the groups, or labels, past their cap.
	overflowName = "(other)"
	// A group cannot be called "total", because that key holds the verdict on
	// the whole run. It gets this name instead.
	renamedTotal = "total (phase)"
)

// spans holds the groups and phases of a Recorder, behind Recorder.mu. One lock
// serves all groups, because their overlap needs one order of events.
// All times are nanoseconds on the Recorder's clock.
type spans struct {
	groups  map[string]*group
	changed []*group // the groups with news since the last tick
	list    phaseList
	free    []*slot // the slots of ended spans, for reuse
	mark    Span    // the span of the last Mark

	moment            // the present
	lastTick   moment // the present, as it was at the last tick
	openGroups int64
	stopped    bool
	ration     ration // of the readings at all edges together

	// These become notes at the next Drain, where it is affordable to word them.
	tooManyGroups bool
	usedAfterEnd  bool
}

// A moment is a point in the run.
type moment struct {
	now     int64
	overlap int64 // the time so far in which two or more groups were open
}

// A group adds up the phases that share its name.
type group struct {
	// Activity holds the sums since the last tick, and the number of open phases.
	profile.Activity
	summedTo  moment         // the sums cover the time up to here
	changed   bool           // it is in spans.changed
	durations profile.Sketch // of the phases that ended since the last Drain

	ration      ration
	readOpening bool    // its opening edge was read, so its closing edge will be too
	listed      bool    // at least one of its phases is in the list
	window      *window // set if its phases are the window's steps
}

func newSpans() spans {
	return spans{groups: map[string]*group{}, list: newPhaseList()}
}

// advance moves the present to now, and returns it. Callers read the clock before
// they take the lock, so now can be a little behind; time then stays where it is.
func (s *spans) advance(now int64) int64 {
	if now > s.now && !s.stopped {
		if s.openGroups > 1 {
			s.overlap += now - s.now
		}
		s.now = now
	}
	return s.now
}

// update brings g's sums up to the present. It must come before any change to g.
func (s *spans) update(g *group) {
	if !g.changed {
		// Ticks leave out a group without news, and package analyze carries it
		// forward by itself. So the time up to the last tick is already counted.
		g.changed = true
		g.summedTo = s.lastTick
		s.changed = append(s.changed, g)
	}
	if g.Open > 0 {
		elapsed := s.now - g.summedTo.now
		g.Wall += elapsed
		g.Busy += elapsed * g.Open
		g.Overlap += s.overlap - g.summedTo.overlap
	}
	g.summedTo = s.moment
}

// group returns the group that counts phases of the given name, and makes it if
// there is room.
func (s *spans) group(name string) *group {
	if g := s.groups[name]; g != nil {
		return g
	}
	name = groupName(name)
	if s.groups[name] == nil && len(s.groups) >= maxGroups {
		s.tooManyGroups = true
		name = overflowName
	}
	if s.groups[name] == nil {
		name = strings.Clone(name) // It may be part of a much larger string.
		s.groups[name] = &group{Activity: profile.Activity{Group: name}}
	}
	return s.groups[name]
}

// groupName returns the name under which a group is reported.
func groupName(name string) string {
	if name == profile.TotalName {
		return renamedTotal
	}
	return cleanName(name)
}

// cleanName returns a name that is not empty, not too long, and valid UTF-8.
// It allocates only if the name must change.
func cleanName(name string) string {
	switch {
	case name == "":
		return "(unnamed)"
	case len(name) > maxName || !utf8.ValidString(name):
		return text.Clip(name, maxName)
	}
	return name
}

// drainActivity appends what the groups did since the last tick. It also returns
// for how much of that time several were open.
func (s *spans) drainActivity(dst []profile.Activity) (_ []profile.Activity, overlap int64) {
	for _, g := range s.changed {
		s.update(g)
		dst = append(dst, g.Activity)
		g.Activity = profile.Activity{Group: g.Group, Open: g.Open, Since: g.Since, Until: g.Until}
		g.changed = false
	}
	s.changed = s.changed[:0]
	overlap = s.overlap - s.lastTick.overlap
	s.lastTick = s.moment
	return dst, overlap
}

// drainDurations returns, by group, the durations of the phases that ended since
// the last call. It returns nil if none did.
func (s *spans) drainDurations() map[string]*profile.Sketch {
	var byGroup map[string]*profile.Sketch
	for name, g := range s.groups {
		if g.durations.IsZero() {
			continue
		}
		if byGroup == nil {
			byGroup = map[string]*profile.Sketch{}
		}
		taken := g.durations
		byGroup[name] = &taken
		g.durations = profile.Sketch{}
	}
	return byGroup
}

// notes describes the limits that were reached and the misuse that was seen.
func (s *spans) notes() []string {
	var notes []string
	if s.list.leftOut {
		notes = append(notes, fmt.Sprintf("phases lists the first %d and each group's first; groups count them all", maxListed))
	}
	if s.tooManyGroups {
		notes = append(notes, fmt.Sprintf("there were more than %d groups; the rest are folded into %q (give phases with unique names a Group)", maxGroups, overflowName))
	}
	if s.groups[renamedTotal] != nil {
		notes = append(notes, fmt.Sprintf("the group %q appears as %q, since that name stands for the whole run", profile.TotalName, renamedTotal))
	}
	if s.usedAfterEnd {
		notes = append(notes, "a phase was used again after its End; only the first End counted")
	}
	return notes
}
