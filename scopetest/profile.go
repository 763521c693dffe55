package scopetest

import (
	"os"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A Profile is the profile of one test. Its assertions are about the run so far.
type Profile struct {
	*scope.Profile
	t testing.TB
}

// Start begins a profile with exact peaks, which ends with the test. If the
// test fails its files are kept, and the log says where.
func Start(t testing.TB, opts ...scope.Option) *Profile {
	t.Helper()
	if !alone(t) {
		t.FailNow()
	}
	dir, err := os.MkdirTemp("", "scopetest-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(highwater.Insist())
	settle()
	p := scope.Start(dir, append([]scope.Option{scope.WithExactPeaks(), scope.WithLabel(t.Name())}, opts...)...)
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("details: scope report %s", dir)
		} else {
			_ = os.RemoveAll(dir) // at worst a temporary folder stays
		}
	})
	return &Profile{p, t}
}

// group fails the test if the group never ran.
func (p *Profile) group(name string) (*profile.Run, *profile.Group) {
	p.t.Helper()
	run := p.Report()
	if run.Group(name) == nil {
		p.t.Errorf("no phase of group %q has run; those that have: %q", name, run.GroupNames())
	}
	return run, run.Group(name)
}

// MaxPeak fails the test if the process tree's resident memory was over limit
// while the group was open. Unlike [MaxMemory], it is about the whole and not
// a rise. The group "total" is the whole run.
func (p *Profile) MaxPeak(group string, limit int64) {
	p.t.Helper()
	_, g := p.group(group)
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
			group, size(m.RSSPeakBytes), text.Bytes(limit), size(m.GoPeakBytes), size(m.NativePeakBytes), size(m.FilePeakBytes), size(m.ChildrenPeakBytes))
	case !*m.RSSPeakExact:
		p.t.Logf("the peak of %q is sampled, and could have missed a brief spike", group)
	}
}

// MinTokensPerS fails the test if the group handled fewer tokens a second. For
// "total" that is the timers' output over the time with a request open.
func (p *Profile) MinTokensPerS(group string, least float64) {
	p.t.Helper()
	run, g := p.group(group)
	if g == nil {
		return
	}
	switch rate := tokensPerS(run, g); {
	case rate == nil:
		p.t.Errorf("%q has no tokens: give them with scope.Tokens, Span.AddTokens or a TokenTimer", group)
	case !(*rate >= least):
		v := run.Diagnosis.Verdicts[group]
		p.t.Errorf("%q ran at %s tokens/s, under the least of %s\n  %s: %s", group, text.Number(*rate), text.Number(least), v.Summary, v.Detail)
	}
}

func tokensPerS(run *profile.Run, g *profile.Group) *float64 {
	switch {
	case g == &run.Total && run.Throughput != nil:
		return run.Throughput.OutputTokensPerS
	case g.TokensPerS == nil && g.TimedTokens != nil && g.WallS > 0:
		rate := float64(*g.TimedTokens) / g.WallS
		return &rate
	}
	return g.TokensPerS
}

// MaxTTFT fails the test if a percentile of the time to the first token is over
// limit. The percentile is 50, 90, 95, 99 or 100.
func (p *Profile) MaxTTFT(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency("TTFT", p.throughput().TTFTMS, percentile, limit)
}

// MaxITL is MaxTTFT for the gaps between tokens.
func (p *Profile) MaxITL(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency("ITL", p.throughput().ITLMS, percentile, limit)
}

func (p *Profile) throughput() *profile.Throughput {
	if t := p.Report().Throughput; t != nil {
		return t
	}
	return &profile.Throughput{}
}

func (p *Profile) maxLatency(what string, d *profile.Dist, percentile int, limit time.Duration) {
	p.t.Helper()
	if d == nil {
		p.t.Errorf("there is no %s: it comes from timers that got tokens and have ended without an error", what)
		return
	}
	ms, ok := map[int]float64{50: d.P50, 90: d.P90, 95: d.P95, 99: d.P99, 100: d.Max}[percentile]
	if !ok {
		p.t.Errorf("percentile %d is not kept: use 50, 90, 95, 99 or 100", percentile)
	} else if ms*1e6 > float64(limit) {
		p.t.Errorf("p%d of %s is %s, over the limit of %v (%s)", percentile, what, text.Seconds(ms/1e3), limit, text.Count(d.Count, "sample"))
	}
}

// Benchmark is [Start] for a benchmark. It adds to the result whichever were
// measured of tokens/s, TTFT, ITL and peak memory, in units that benchstat reads.
func Benchmark(b *testing.B, opts ...scope.Option) *Profile {
	b.Helper()
	p := Start(b, opts...)
	b.Cleanup(func() {
		_ = p.Stop() // Start's cleanup reports it
		reportMetrics(b, p.Report())
	})
	b.ResetTimer()
	return p
}

func reportMetrics(b *testing.B, run *profile.Run) {
	if t := run.Throughput; t != nil {
		if t.OutputTokensPerS != nil {
			b.ReportMetric(*t.OutputTokensPerS, "tokens/s")
		}
		for name, d := range map[string]*profile.Dist{"ttft": t.TTFTMS, "itl": t.ITLMS} {
			if d == nil {
				continue
			}
			if b.ReportMetric(d.P50*1e6, name+"-p50-ns"); d.Count >= 100 {
				b.ReportMetric(d.P99*1e6, name+"-p99-ns")
			}
		}
	}
	for unit, bytes := range map[string]*int64{"peak-rss-B": run.Total.Memory.RSSPeakBytes, "peak-gpu-B": gpuPeak(&run.Total)} {
		if bytes != nil {
			b.ReportMetric(float64(*bytes), unit)
		}
	}
}
