package figures

import (
	"cmp"
	"fmt"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// requests returns what the run's token timers saw, which may be nothing.
func requests(r *profile.Run) *profile.Throughput {
	return cmp.Or(r.Throughput, &profile.Throughput{})
}

// rate makes a figure of which more is better.
func rate(name, unit string, of func(*profile.Run) *float64) Kind {
	return Kind{
		Name: name, Unit: unit, Scale: 1, Format: text.Number, Higher: true,
		Of: func(r *profile.Run, _ *profile.Group) *float64 { return of(r) },
	}
}

var (
	// A run with a window is judged by the window alone, and a failed window has no rate.
	runRate = steady(rate("tokens_per_s", "tokens/s", func(r *profile.Run) *float64 {
		if r.Window != nil {
			return r.Window.TokensPerS
		}
		return requests(r).OutputTokensPerS
	}))

	// Steps stand in for tokens where a window has none.
	stepRate = steady(rate("steps_per_s", "steps/s", func(r *profile.Run) *float64 {
		if r.Window == nil || r.Window.TokensPerS != nil {
			return nil
		}
		return r.Window.StepsPerS
	}))

	decodeRate = steady(rate("decode_tokens_per_s", "decode-tokens/s", func(r *profile.Run) *float64 {
		return requests(r).DecodeTokensPerS
	}))

	prefillRate = rate("prefill_tokens_per_s", "prefill-tokens/s", func(r *profile.Run) *float64 {
		return cmp.Or(r.Groups["prefill"], &profile.Group{}).TokensPerS
	})
)

// moreOfRequests are shown only when a user names them.
var moreOfRequests = []Kind{
	rate("output_tokens_per_s", "output-tokens/s", func(r *profile.Run) *float64 {
		return requests(r).OutputTokensPerS
	}),
	rate("requests_per_s", "requests/s", func(r *profile.Run) *float64 {
		return quotient(requests(r).Requests.OK, requests(r).WallS)
	}),
	rate("goodput", "good-requests/s", func(r *profile.Run) *float64 {
		if good := requests(r).Goodput; good != nil {
			return &good.RequestsPerS
		}
		return nil
	}),
	{
		Name: "stalls", Unit: "stalls", Scale: 1, Format: text.Exact, Cumulative: true,
		Of: func(r *profile.Run, _ *profile.Group) *float64 {
			if requests(r).ITLMS == nil {
				return nil // with no gaps, stalls were not looked for
			}
			return float(&r.Throughput.Stalls)
		},
	},
}

// Errors is the share of the ended requests that failed.
var Errors = outcome("errors", func(n profile.Requests) (int64, int64) { return n.Failed, outcomes.Measured(n) })

// Outcomes are the shares of requests that did not succeed. The latencies leave
// all of those out, so a comparison of latencies holds only if these are steady.
var Outcomes = []Kind{
	Errors,
	outcome("empty", func(n profile.Requests) (int64, int64) { return n.Empty, outcomes.Measured(n) }),
	outcome("cancelled", func(n profile.Requests) (int64, int64) { return n.Cancelled, outcomes.Measured(n) }),
	outcome("unfinished", func(n profile.Requests) (int64, int64) {
		open := max(n.Open, 0)
		return open, outcomes.Measured(n) + open
	}),
}

func outcome(name string, count func(profile.Requests) (part, whole int64)) Kind {
	return Kind{
		Name: name, Unit: name + "/request", Scale: 1, Count: count,
		Format: func(share float64) string { return fmt.Sprint(text.Number(share*100), "%") },
		Of: func(r *profile.Run, _ *profile.Group) *float64 {
			part, whole := count(requests(r).Requests)
			return quotient(part, float64(whole))
		},
	}
}

// A distribution is a set of durations, of which each statistic is a figure.
type distribution struct {
	name string
	of   func(*profile.Run, *profile.Group) *profile.Dist
}

func ofRequests(name string, of func(*profile.Throughput) *profile.Dist) distribution {
	return distribution{name, func(r *profile.Run, _ *profile.Group) *profile.Dist { return of(requests(r)) }}
}

var (
	ttft    = ofRequests("ttft", func(t *profile.Throughput) *profile.Dist { return t.TTFTMS })
	itl     = ofRequests("itl", func(t *profile.Throughput) *profile.Dist { return t.ITLMS })
	latency = ofRequests("latency", func(t *profile.Throughput) *profile.Dist { return t.LatencyMS })

	distributions = []distribution{
		ttft, itl, latency,
		ofRequests("tpot", func(t *profile.Throughput) *profile.Dist { return t.TPOTMS }),
		ofRequests("ttfo", func(t *profile.Throughput) *profile.Dist { return t.TTFOMS }),
		ofRequests("queue", func(t *profile.Throughput) *profile.Dist { return t.QueueMS }),
		ofRequests("prefill", func(t *profile.Throughput) *profile.Dist { return t.PrefillMS }),
		ofRequests("added", func(t *profile.Throughput) *profile.Dist { return t.AddedMS }),
	}

	phaseDuration = distribution{"duration", func(_ *profile.Run, g *profile.Group) *profile.Dist { return g.DurationMS }}
)

// A statistic is one number that describes a distribution.
type statistic struct {
	name string
	of   func(*profile.Dist) *float64
}

var (
	p50 = statistic{"p50", func(d *profile.Dist) *float64 { return &d.P50 }}
	p99 = statistic{"p99", func(d *profile.Dist) *float64 { return &d.P99 }}

	statistics = []statistic{
		p50, p99,
		{"p90", func(d *profile.Dist) *float64 { return &d.P90 }},
		{"p95", func(d *profile.Dist) *float64 { return &d.P95 }},
		{"mean", func(d *profile.Dist) *float64 { return &d.Mean }},
		{"max", func(d *profile.Dist) *float64 { return &d.Max }},
	}
)

// at returns the figure for one statistic of d, such as ttft_p99_ms.
func (d distribution) at(s statistic) Kind {
	return Kind{
		Name:   d.name + "_" + s.name + "_ms",
		Unit:   d.name + "-" + s.name + "-ns",
		Scale:  1e6,
		Noise:  1, // A scheduler delays a thread by about a millisecond.
		Format: func(ms float64) string { return text.Seconds(ms / 1e3) },
		Of: func(r *profile.Run, g *profile.Group) *float64 {
			dist := d.of(r, g)
			if dist == nil {
				return nil
			}
			return s.of(dist)
		},
	}
}

func everyStatistic(of ...distribution) (kinds []Kind) {
	for _, d := range of {
		for _, s := range statistics {
			kinds = append(kinds, d.at(s))
		}
	}
	return kinds
}
