package scopetest

import (
	"os"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A Profile is the profile of one test. Its assertions are about the run so far.
//
// If a subtest, or the code under test, starts another profile, that one takes
// the phases and requests from then on. The assertions still cover them.
type Profile struct {
	*scope.Profile
	t      testing.TB
	family *family
	// parallel says that other tests run at the same time.
	parallel bool
	// allowedErrors is the share of failures that the test has accepted with MaxErrors, or nil.
	allowedErrors *float64
}

// Start begins a profile with exact peaks, which ends with the test. If the
// test fails its files are kept, and the log says where.
//
// A parallel test calls t.Parallel first. Its profile does not become the current
// one, which all tests share. So it makes timers and phases with the profile's own
// methods, or passes the embedded Profile to scopehttp.WithProfile. It cannot
// assert on memory.
func Start(t testing.TB, opts ...scope.Option) *Profile {
	t.Helper()
	dir, err := os.MkdirTemp("", "scopetest-")
	if err != nil {
		t.Fatal(err)
	}
	p := &Profile{t: t, parallel: isParallel(t)}
	defaults := []scope.Option{scope.WithLabel(t.Name())}
	if !p.parallel {
		defaults = append(defaults, scope.WithExactPeaks())
		t.Cleanup(highwater.Insist())
		settle()
	}
	p.Profile = scope.Start(dir, append(defaults, opts...)...)
	s := sessionOf(p.Profile)
	if s == nil {
		t.Fatal(p.Err())
	}
	p.family = newFamily(s)
	if p.parallel {
		s.StepAside()
	} else {
		// While a test that is not parallel runs, any new profile is part of it.
		p.family.adoptNewProfiles()
	}
	t.Cleanup(func() { p.finish(dir) })
	return p
}

// finish stops the profile, and removes its files unless the test has failed.
func (p *Profile) finish(dir string) {
	p.family.close()
	if err := p.Stop(); err != nil {
		p.t.Error(err)
	}
	if p.t.Failed() {
		p.t.Logf("details: scope report %s", dir)
		return
	}
	_ = os.RemoveAll(dir) // At worst a temporary folder stays.
}

// group returns a group of the run. If the group never ran, it fails the test and returns nil.
func (p *Profile) group(run *profile.Run, name string) *profile.Group {
	p.t.Helper()
	g := run.Group(name)
	if g == nil {
		p.t.Errorf("no phase of group %q has run; those that have: %q%s", name, run.GroupNames(), p.parallelHint())
	}
	return g
}

// parallelHint is for a failure that finds nothing in the profile. In a parallel
// test, the likely reason is that the code used the current profile.
func (p *Profile) parallelHint() string {
	if !p.parallel {
		return ""
	}
	return "\n  a parallel test must use p.NewTokenTimer, p.Phase or scopehttp.WithProfile(p.Profile)"
}

// MaxPeak fails the test if the process tree's resident memory was over limit
// while the group was open. Unlike [MaxMemory], it is about the whole and not
// a rise. The group "total" is the whole run.
func (p *Profile) MaxPeak(group string, limit int64) {
	p.t.Helper()
	if p.parallel {
		p.t.Error(notInParallel)
		return
	}
	g := p.group(p.family.report(), group)
	if g == nil {
		return
	}
	m := g.Memory
	switch {
	case m.RSSPeakBytes == nil:
		p.t.Skip(unmeasurable("the peak of "+group, "no reading fell in it"))
	case *m.RSSPeakBytes > limit && raceDetector:
		p.t.Skip(unmeasurable("the peak of "+group, "it is over the limit, but includes the race detector's own memory"))
	case *m.RSSPeakBytes > limit:
		size := func(n *int64) string { return text.Or(n, text.Bytes) }
		p.t.Errorf("%q peaked at %s, over the limit of %s\n  at most: Go %s; other anonymous %s; file-backed %s; child processes %s",
			group, size(m.RSSPeakBytes), text.Bytes(limit),
			size(m.GoPeakBytes), size(m.NativePeakBytes), size(m.FilePeakBytes), size(m.ChildrenPeakBytes))
	case m.RSSPeakExact == nil || !*m.RSSPeakExact:
		p.t.Logf("the peak of %q is sampled, and could have missed a brief spike", group)
	}
}

// MinTokensPerS fails the test if the group handled fewer tokens a second. For
// "total" that is the timers' output over the time with a request open. It also
// fails if over a quarter of the requests have failed: see [Profile.MaxErrors].
func (p *Profile) MinTokensPerS(group string, least float64) {
	p.t.Helper()
	run := p.family.report()
	g := p.group(run, group)
	if g == nil || !p.requireSuccess(run, "the rate", toleratedErrors) {
		return
	}
	rate := tokensPerS(run, g)
	if rate == nil {
		p.t.Errorf("%q has no tokens: give them with scope.Tokens, Span.AddTokens or a TokenTimer%s", group, p.parallelHint())
		return
	}
	if *rate >= least {
		return
	}
	var cause string
	if v, ok := run.Diagnosis.Verdicts[group]; ok {
		cause = "\n  " + v.Summary + ": " + v.Detail
	}
	p.t.Errorf("%q ran at %s tokens/s, under the least of %s%s", group, text.Number(*rate), text.Number(least), cause)
}

// tokensPerS prefers the tokens that a group was given to those that timers saw during it.
func tokensPerS(run *profile.Run, g *profile.Group) *float64 {
	switch {
	case g == &run.Total && run.Throughput != nil:
		return run.Throughput.OutputTokensPerS
	case g.TokensPerS != nil:
		return g.TokensPerS
	}
	return perSecond(g.TimedTokens, g.WallS)
}

func perSecond(tokens *int64, seconds float64) *float64 {
	if tokens == nil || seconds <= 0 {
		return nil
	}
	rate := float64(*tokens) / seconds
	return &rate
}
