package scopetest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// pollEvery is how often kinds of memory, children and cards are read. The
// process's own peak does not depend on it.
const pollEvery = 2 * time.Millisecond

// raceShadow bounds the resident bytes that the race detector adds for each
// byte that Go allocates.
const raceShadow = 8

// CheckMemory is [MaxMemory] without a test: it returns the failure. The caller
// sees to it that nothing else in the process is at work.
func CheckMemory(limit int64, f func(), opts ...Option) (err error) {
	if limit < 0 || f == nil {
		return fmt.Errorf("scopetest: want a function and a limit of 0 or more, got a limit of %d", limit)
	}
	o := combine(opts)
	defer highwater.Insist()()
	w := watchPhases(o)
	defer func() { err = w.finish(err) }()
	if o.gpu {
		return checkGPUMemory(limit, f, o, w)
	}

	allocations := allocationsSoFar()
	m, err := openMeter()
	if err != nil {
		f()
		return unmeasurable("peak memory", err)
	}
	defer m.close()
	during(f, m.poll)
	peak, err := m.peak()
	switch {
	case err != nil:
		return unmeasurable("peak memory", err)
	case peak.rise <= limit && peak.rise+peak.unseen > limit:
		return unmeasurable("peak memory", fmt.Sprintf("it was seen to rise by %s, but child processes touched %s more and ended between two polls",
			text.Bytes(peak.rise), text.Bytes(peak.unseen)))
	case peak.rise <= limit:
		return nil
	case raceDetector && peak.goHeap <= limit && peak.rise-raceShadow*peak.allocated <= limit:
		return unmeasurable("peak memory", fmt.Sprintf("it rose by %s, over the limit of %s, but the race detector's own memory may account for that",
			text.Bytes(peak.rise), text.Bytes(limit)))
	}
	lines := []string{exceeded("resident memory", peak.rise, limit, peak.base)}
	lines = append(lines, w.highest(func(g *profile.Group) *int64 { return g.Memory.RSSPeakBytes })...)
	lines = append(lines, "what grew: "+peak.kinds())
	if peak.goHeap >= peak.rise/4 {
		lines = append(lines, allocations.top()...)
	}
	return errors.New(strings.Join(lines, "\n  "))
}

func exceeded(what string, rise, limit, base int64) string {
	return fmt.Sprintf("%s rose by %s, over the limit of %s (from %s to a peak of %s)",
		what, text.Bytes(rise), text.Bytes(limit), text.Bytes(base), text.Bytes(base+rise))
}

// settle frees what earlier tests left, which f could reuse without a rise.
// Pools and finalizers take two collections.
func settle() {
	runtime.GC()
	awaitFinalizers()
	debug.FreeOSMemory()
	awaitFinalizers()
}

// during polls while f runs, however f ends.
func during(f, poll func()) {
	defer guard.Every(pollEvery, poll)()
	f()
}

// A peak is how far memory rose, and the most that each kind did, in bytes.
type peak struct {
	base, rise                        int64
	goHeap, anonymous, file, children int64
	allocated                         int64 // by Go in all
	unseen                            int64 // what children touched after they were last polled
}

func (p peak) kinds() string {
	type kind struct {
		name string
		rise int64
	}
	kinds := []kind{
		{"Go heap", p.goHeap}, {"other anonymous (C, mmap)", p.anonymous}, {"file-backed", p.file}, {"child processes", p.children},
		{"other anonymous or file-backed, too brief to tell which", p.rise - p.goHeap - p.anonymous - p.file - p.children},
	}
	slices.SortStableFunc(kinds, func(a, b kind) int { return cmp.Compare(b.rise, a.rise) })
	var parts []string
	for _, k := range kinds {
		if k.rise >= p.rise/20 && k.rise > 0 {
			parts = append(parts, k.name+" "+text.Bytes(k.rise))
		}
	}
	return strings.Join(parts, "; ")
}

// A phaseWatch tells which of f's phases held the peak. It uses the current
// profile if there is one, since a new one would take that one's phases.
type phaseWatch struct {
	session *session.Session
	own     *scope.Profile
	before  *profile.Run
}

func watchPhases(o Option) *phaseWatch {
	w := &phaseWatch{before: &profile.Run{}}
	if w.session = session.Current(); w.session != nil {
		w.before = w.session.Report()
	} else if dir, err := os.MkdirTemp("", "scopetest-"); err == nil { // without one, the check still works
		if !o.gpu {
			o.cards = []string{"none"}
		}
		w.own = scope.Start(dir, scope.WithExactPeaks(), scope.WithGPUs(o.cards...))
		w.session = session.Current()
	}
	return w
}

// highest names the shortest of the groups that ran and had the highest figure.
func (w *phaseWatch) highest(figure func(*profile.Group) *int64) []string {
	if w.session == nil {
		return nil
	}
	run := w.session.Report()
	var best *profile.Group
	line := ""
	for _, name := range run.GroupNames() {
		g := run.Groups[name]
		if old := w.before.Groups[name]; figure(g) == nil || (old != nil && old.WallS == g.WallS) {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(*figure(g), *figure(best)), cmp.Compare(best.WallS, g.WallS)) > 0 {
			best, line = g, fmt.Sprintf("highest phase: %q, at %s", name, text.Bytes(*figure(g)))
		}
	}
	if best == nil {
		return []string{"no phase was marked; scope.Phase would narrow it down"}
	}
	return []string{line}
}

// finish keeps the profile's files if the check failed, and says where.
func (w *phaseWatch) finish(err error) error {
	_ = w.own.Stop() // the verdict does not rest on these files
	if w.session == nil {
		return err
	}
	if err != nil && !errors.Is(err, ErrUnmeasurable) {
		return fmt.Errorf("%w\n  details: scope report %s", err, w.session.Dir())
	}
	if w.own != nil {
		_ = os.RemoveAll(w.session.Dir()) // at worst a temporary folder stays
	}
	return err
}
