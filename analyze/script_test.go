package analyze

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// A script writes the ticks of a made-up run into a fold. Its times are in
// milliseconds, and its readings are in the recording's own units.
type script struct {
	fold   *Fold
	now    int64 // in nanoseconds
	groups map[string]*profile.Activity
}

// hostValues are the readings of one tick, by name.
type hostValues map[string]float64

func newScript() *script { return &script{fold: New(), groups: map[string]*profile.Activity{}} }

// onTwoCores gives the run a machine of two cores and 1 GiB.
func (s *script) onTwoCores() *script {
	testenv.Check(s.fold.Add(profile.Record{Host: &profile.Host{CPUCount: ptr(int64(2)), MemoryTotalBytes: ptr(int64(1 << 30))}}))
	return s
}

// at moves the clock.
func (s *script) at(ms float64) *script {
	then := int64(ms * 1e6)
	for _, a := range s.groups {
		if a.Open > 0 {
			a.Wall += then - s.now
			a.Busy += then - s.now
		}
	}
	s.now = then
	return s
}

func (s *script) begin(group string) *script {
	if s.groups[group] == nil {
		s.groups[group] = &profile.Activity{Group: group}
	}
	a := s.groups[group]
	a.Begun++
	a.Open = 1
	a.Since = s.now
	return s
}

func (s *script) end(group string) *script {
	s.groups[group].Open = 0
	s.groups[group].Until = s.now
	return s
}

// read ticks with readings of the process and its machine.
func (s *script) read(values hostValues) *script { return s.tick(profile.Tick{}, values) }

func (s *script) readFrom(source string, values hostValues) *script {
	return s.tick(profile.Tick{Source: source}, values)
}

func (s *script) tick(t profile.Tick, values hostValues) *script {
	t.T = s.now
	for _, name := range slices.Sorted(maps.Keys(values)) {
		t.Values = append(t.Values, profile.Value{Name: name, V: values[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.groups)) {
		a := s.groups[name]
		t.Groups = append(t.Groups, *a)
		*a = profile.Activity{Group: name, Open: a.Open, Since: a.Since, Until: a.Until}
	}
	testenv.Check(s.fold.Add(profile.Record{Tick: &t}))
	return s
}

func (s *script) run() *profile.Run { return s.read(nil).fold.Run(true) }

func wantNoNoteAbout(t *testing.T, notes []string, part string) {
	t.Helper()
	if slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, part) }) {
		t.Errorf("a note mentions %q: %q", part, notes)
	}
}
