package scopetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/guard"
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
	stopInsisting := highwater.Insist()
	defer stopInsisting()
	o := combine(opts)
	phases := watchPhases(o)
	// This is deferred because f may panic, or end its goroutine with t.Fatal.
	defer func() { err = phases.finish(err) }()
	if o.gpu {
		return checkGPUMemory(limit, f, o, phases)
	}
	return checkHostMemory(limit, f, phases)
}

func checkHostMemory(limit int64, f func(), phases *phaseWatch) error {
	allocations := readAllocations(allocatedBytes)
	m, err := openMeter()
	if err != nil {
		f()
		return unmeasurable("peak memory", err.Error())
	}
	defer m.close()
	pollErr := pollDuring(f, m.poll)
	peak, err := m.peak()
	if err := cmp.Or(pollErr, err); err != nil {
		return unmeasurable("peak memory", err.Error())
	}
	if doubt := peak.doubt(limit); doubt != "" {
		return unmeasurable("peak memory", doubt)
	}
	if peak.rise <= limit {
		return nil
	}

	details := phases.highest(func(g *profile.Group) *int64 { return g.Memory.RSSPeakBytes })
	details = append(details, "what grew: "+peak.kinds())
	if peak.goHeap >= peak.rise/4 {
		details = append(details, allocations.top()...)
	}
	return failure(exceeded("resident memory", peak.rise, limit, peak.base), details...)
}

// exceeded is the headline for a ceiling that was broken.
func exceeded(what string, rise, limit, base int64) string {
	return fmt.Sprintf("%s rose by %s, over the limit of %s (from %s to a peak of %s)",
		what, text.Bytes(rise), text.Bytes(limit), text.Bytes(base), text.Bytes(base+rise))
}

// pollDuring calls poll on another goroutine while f runs, however f ends. It
// returns an error if the polls stopped early, as they may then have missed the peak.
func pollDuring(f, poll func()) error {
	var err error
	func() {
		stop := guard.Repeat("polling", func(why string) { err = failure(why) }, pollEvery, poll)
		defer stop()
		f()
	}()
	return err
}

// A peak is how far memory rose during a check. All its figures are in bytes.
type peak struct {
	base, rise int64
	// These are the most that each kind of memory rose, perhaps at different moments.
	goHeap, anonymous, file, children int64
	// allocated is all that Go allocated, including what it freed again.
	allocated int64
	// unseen is what children touched after they were last polled.
	unseen int64
}

// doubt returns why the peak cannot be placed on one side of the limit, or "".
func (p peak) doubt(limit int64) string {
	switch {
	case p.rise <= limit && p.rise+p.unseen > limit:
		return fmt.Sprintf("it was seen to rise by %s, but child processes touched %s more and ended between two polls",
			text.Bytes(p.rise), text.Bytes(p.unseen))
	case p.rise > limit && raceDetector && p.goHeap <= limit && p.rise-raceShadow*p.allocated <= limit:
		return fmt.Sprintf("it rose by %s, over the limit of %s, but the race detector's own memory may account for that",
			text.Bytes(p.rise), text.Bytes(limit))
	}
	return ""
}

// kinds lists the kinds of memory that made up 5% of the rise or more, largest first.
func (p peak) kinds() string {
	type kind struct {
		name string
		rise int64
	}
	kinds := []kind{
		{"Go heap", p.goHeap},
		{"other anonymous (C, mmap)", p.anonymous},
		{"file-backed", p.file},
		{"child processes", p.children},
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
