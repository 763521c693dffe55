package scopetest

import (
	"errors"
	"fmt"
	"os"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A phaseWatch tells which of a checked function's phases held the peak. It only
// explains a failure: the check's result does not rest on it.
type phaseWatch struct {
	// session is the profile that gets the phases, or nil if none could be started.
	session *session.Session
	// own is the same profile, if the watch started it.
	own *scope.Profile
	// before is the run as it was when the watch began.
	before *profile.Run
}

// watchPhases uses the current profile if there is one, since a new profile
// would take that one's phases away.
func watchPhases(o Option) *phaseWatch {
	if current := session.Current(); current != nil {
		return &phaseWatch{session: current, before: current.Report()}
	}
	dir, err := os.MkdirTemp("", "scopetest-")
	if err != nil {
		return &phaseWatch{}
	}
	if !o.gpu {
		o.cards = []string{"none"}
	}
	own := scope.Start(dir, scope.WithExactPeaks(), scope.WithGPUs(o.cards...))
	return &phaseWatch{session: sessionOf(own), own: own, before: &profile.Run{}}
}

// sessionOf returns the open profile behind p, or nil if it could not start.
func sessionOf(p *scope.Profile) *session.Session { return (*session.Handle)(p).Session() }

// highest returns a line that names the group with the highest figure, among
// those that ran during the watch.
func (w *phaseWatch) highest(figure func(*profile.Group) *int64) []string {
	if w.session == nil {
		return nil
	}
	run := w.session.Report()
	var best *profile.Group
	var bestName string
	for _, name := range run.GroupNames() {
		g := run.Groups[name]
		earlier := w.before.Groups[name]
		ran := earlier == nil || earlier.WallS != g.WallS
		if !ran || figure(g) == nil {
			continue
		}
		// Nested phases share a peak. The shortest of them says most about where it was.
		if best == nil || *figure(g) > *figure(best) || (*figure(g) == *figure(best) && g.WallS < best.WallS) {
			best = g
			bestName = name
		}
	}
	if best == nil {
		return []string{"no phase was marked; scope.Phase would narrow it down"}
	}
	return []string{fmt.Sprintf("highest phase: %q, at %s", bestName, text.Bytes(*figure(best)))}
}

// finish ends the watch, and returns the check's error. If the check failed, the
// profile's files are kept and the error says where.
func (w *phaseWatch) finish(err error) error {
	_ = w.own.Stop() // The result does not rest on these files.
	if w.session == nil {
		return err
	}
	if err != nil && !errors.Is(err, ErrUnmeasurable) {
		return fmt.Errorf("%w\n  details: scope report %s", err, w.session.Dir())
	}
	if w.own != nil {
		_ = os.RemoveAll(w.session.Dir()) // At worst a temporary folder stays.
	}
	return err
}
