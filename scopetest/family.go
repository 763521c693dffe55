package scopetest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// A family is a test's profile together with its heirs: the profiles that were
// started during the test, and so took requests and phases in its place.
type family struct {
	own *session.Session

	mu sync.Mutex
	// heirs may still be running. Those that are found to have stopped leave only
	// their runs, in finished, so that their memory does not count against the test.
	heirs    []*session.Session
	finished []*profile.Run
	// stopAdopting is nil if the family takes no heirs.
	stopAdopting func()

	// listenMu guards the rest. It is taken each time that a request ends.
	listenMu sync.Mutex
	waits    waits
	// listener, if set, also hears of each request.
	listener phase.Observer
}

func newFamily(own *session.Session) *family {
	f := &family{own: own}
	own.Recorder.Observe(f.observe)
	return f
}

// adoptNewProfiles makes an heir of each profile that starts, until close is called.
func (f *family) adoptNewProfiles() {
	f.stopAdopting = session.OnEnter(func(heir *session.Session) {
		heir.Recorder.Observe(f.observe)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.heirRuns()
		f.heirs = append(f.heirs, heir)
	})
}

func (f *family) close() {
	if f.stopAdopting != nil {
		f.stopAdopting()
	}
}

// observe hears of every request of the family, on the goroutine that ends it.
func (f *family) observe(ctx context.Context, origin time.Time, r profile.Request) {
	if r.Upstream || r.Outcome == profile.OutcomeWarmup {
		return
	}
	f.listenMu.Lock()
	defer f.listenMu.Unlock()
	f.waits.add(r)
	if f.listener != nil {
		f.listener(ctx, origin, r)
	}
}

// locked runs change while no request is being heard of.
func (f *family) locked(change func()) {
	f.listenMu.Lock()
	defer f.listenMu.Unlock()
	change()
}

// heirRuns returns the run of each heir, and lets go of the heirs that have stopped. It needs mu.
func (f *family) heirRuns() []*profile.Run {
	var running []*profile.Run
	f.heirs = slices.DeleteFunc(f.heirs, func(heir *session.Session) bool {
		stopped := heir.Stopped()
		if stopped {
			f.finished = append(f.finished, heir.Report())
		} else {
			running = append(running, heir.Report())
		}
		return stopped
	})
	return slices.Concat(f.finished, running)
}

// report returns the test's own run so far, with the requests and groups of the heirs added.
func (f *family) report() *profile.Run {
	run := f.own.Report()
	f.mu.Lock()
	heirs := f.heirRuns()
	f.mu.Unlock()
	if len(heirs) == 0 {
		return run
	}

	pooled := *run
	pooled.Sums = &profile.Sums{Requests: poolRequests(append(heirs, run))}
	if pooled.Sums.Requests != nil {
		throughput := pooled.Sums.Requests.Throughput()
		pooled.Throughput = &throughput
	}
	pooled.Groups = map[string]*profile.Group{}
	maps.Copy(pooled.Groups, run.Groups)
	for _, heir := range heirs {
		for name, g := range heir.Groups {
			pooled.Groups[name] = poolGroups(cmp.Or(pooled.Groups[name], &profile.Group{}), g)
		}
	}
	return &pooled
}

// poolRequests adds up the runs' requests. It returns nil if none has any.
func poolRequests(runs []*profile.Run) (sum *profile.Tally) {
	var busy []profile.Stretch
	for _, run := range runs {
		if run.Sums == nil || run.Sums.Requests == nil {
			continue
		}
		sum = cmp.Or(sum, &profile.Tally{})
		sum.Merge(run.Sums.Requests)
		offset := int64(run.StartedAt.Sub(runs[0].StartedAt))
		for _, s := range run.Sums.Busy {
			busy = append(busy, profile.Stretch{From: s.From + offset, To: s.To + offset, Covered: s.Covered})
		}
	}
	// Parallel subtests are busy at the same time. Where their overlap is not known,
	// the sum of their times stays, which errs toward a low rate and so never toward a pass.
	if wall, sure := interval.Union(busy); sure && wall > 0 {
		sum.Wall = wall
	}
	return sum
}

// poolGroups adds up the time and tokens of two groups, and takes the memory of the higher peak.
func poolGroups(a, b *profile.Group) *profile.Group {
	sum := &profile.Group{
		Count:       a.Count + b.Count,
		WallS:       a.WallS + b.WallS,
		Tokens:      addTokens(a.Tokens, b.Tokens),
		TimedTokens: addTokens(a.TimedTokens, b.TimedTokens),
		Memory:      a.Memory,
	}
	sum.TokensPerS = perSecond(sum.Tokens, sum.WallS)
	if figures.Highest(a.Memory.RSSPeakBytes, b.Memory.RSSPeakBytes) != a.Memory.RSSPeakBytes {
		sum.Memory = b.Memory
	}
	return sum
}

func addTokens(a, b *int64) *int64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	sum := *a + *b
	return &sum
}
