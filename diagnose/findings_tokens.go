package diagnose

import (
	"cmp"
	"fmt"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// timed makes a check of the throughput silent in a run without timers.
func timed(check func(*Subject, *profile.Throughput) *Match) func(*Subject) *Match {
	return func(s *Subject) *Match {
		if s.Run.Throughput == nil {
			return nil
		}
		return check(s, s.Run.Throughput)
	}
}

var tokenFindings = []Rule{{
	ID:        "failed_requests",
	Doc:       "Requests ended with an error. Cancelled ones do not count.",
	Threshold: "One or more.",
	Advice:    "the latencies leave them out, so fix these before trusting those",
	Check: timed(func(_ *Subject, t *profile.Throughput) *Match {
		n := &t.Requests
		return warning("%d of %d requests failed; the first: %s", n.Failed, n.OK+n.Failed+n.Cancelled+n.Empty, t.FirstError).cite(&n.Failed).when(n.Failed > 0)
	}),
}, {
	ID:        "token_stalls",
	Doc:       "Streams paused between tokens. The worst pauses are listed with their causes.",
	Threshold: "One or more; a warning if they took a fifth of the streams' time and one lasted 250 ms, which a reader notices.",
	Advice:    "see each stall's cause",
	Check: timed(func(s *Subject, t *profile.Throughput) *Match {
		stalls := s.Run.Diagnosis.Stalls
		if t.Stalls == 0 || len(stalls) == 0 {
			return nil
		}
		cause, byCause := stalls[0].Cause, map[string]float64{}
		for _, stall := range stalls {
			if byCause[stall.Cause] += stall.GapMS; byCause[stall.Cause] > byCause[cause] {
				cause = stall.Cause
			}
		}
		m := info("%s took %s of the streams' time; the main cause is %s", text.Count(t.Stalls, "stall"), text.Percent(orZero(t.StalledShare)), cause)
		if num(t.StalledShare) >= 0.2 && stalls[0].GapMS >= 250 {
			m.Severity = profile.Warning
		}
		for _, rule := range stallCauses {
			if rule.ID == cause {
				m.Advice = rule.Advice
			}
		}
		return m.cite(&t.Stalls, t.StalledShare, &stalls[0].GapMS)
	}),
}, {
	ID:        "recent_slowdown",
	Doc:       "The last minutes of a long run were slower than the run as a whole.",
	Threshold: "A median TPOT or TTFT 1.5 times the whole run's and 1 ms more, over 20 requests or more.",
	Advice:    "see what changed: the load, the recent cores and memory, or the stalls' causes",
	Check: timed(func(s *Subject, whole *profile.Throughput) *Match {
		r := s.Run.Recent
		if r == nil || r.Throughput == nil {
			return nil
		}
		slower := func(what string, now, usual *profile.Dist) *Match {
			if now == nil || usual == nil {
				return nil
			}
			return warning("in the last %s the median %s was %s, against %s since the start", text.Seconds(r.WindowS), what, text.Seconds(now.P50/1e3), text.Seconds(usual.P50/1e3)).
				cite(&now.P50, &usual.P50).when(now.Count >= 20 && now.P50 >= max(1.5*usual.P50, usual.P50+1))
		}
		return cmp.Or(slower("time per token", r.Throughput.TPOTMS, whole.TPOTMS), slower("TTFT", r.Throughput.TTFTMS, whole.TTFTMS))
	}),
}, {
	ID:        "slow_first_request",
	Doc:       "The first request waited much longer for its first token than the rest.",
	Threshold: "3 times the median of 4 or more, and 50 ms more, with a prompt no longer than 1.5 times the mean.",
	Advice:    "send a warm-up request before taking traffic",
	Check: timed(func(_ *Subject, t *profile.Throughput) *Match {
		if t.TTFTMS == nil || t.TTFTMS.Count < 4 {
			return nil
		}
		first, median := num(t.FirstTTFTMS), t.TTFTMS.P50
		longer := num(t.FirstPromptTokens) > 1.5*num(t.PromptTokens)/float64(t.TTFTMS.Count)
		return info("the first token of the first request took %s, against a median of %s", text.Seconds(first/1e3), text.Seconds(median/1e3)).
			cite(t.FirstTTFTMS, &t.TTFTMS.P50).when(first >= max(3*median, median+50) && !longer)
	}),
}, {
	ID:        "slows_with_context",
	Doc:       "Tokens came more slowly the further a reply had got.",
	Threshold: "A slope of 5 standard errors that adds a quarter to the gap, over replies of 200 tokens or more: a machine's speed drifts too.",
	Advice:    "use flash attention or a quantized KV cache, or keep contexts shorter",
	Check: timed(func(_ *Subject, t *profile.Throughput) *Match {
		l := t.GapByPosition
		if l == nil || t.TPOTMS == nil {
			return nil
		}
		length := l.SpreadTokens * 3.46 // of a uniform spread
		return info("each 1,000 tokens add %s to a mean gap of %s", text.Seconds(l.MSPer1000Tokens/1e3), text.Seconds(t.TPOTMS.Mean/1e3)).
			cite(&l.MSPer1000Tokens, &l.ErrorMS, &t.TPOTMS.Mean).
			when(l.MSPer1000Tokens >= 5*l.ErrorMS && length >= 195 && l.MSPer1000Tokens*length/1000 >= 0.25*t.TPOTMS.Mean)
	}),
}, {
	ID:        "ttft_fixed_cost",
	Doc:       "Most of the time to the first token does not depend on the prompt's length. Needs prompt tokens, from `Usage`.",
	Threshold: "60% of the mean and 20 ms, from prompts that vary by a quarter, with a fit good to 20% of the mean.",
	Advice:    "look at queueing, the network and per-request set-up; faster prefill will not help",
	Check: timed(func(_ *Subject, t *profile.Throughput) *Match {
		l := t.TTFTByPrompt
		if l == nil || t.TTFTMS == nil {
			return nil
		}
		fixed, mean, prompt := num(l.FixedMS), t.TTFTMS.Mean, num(t.PromptTokens)/float64(t.TTFTMS.Count)
		return info("%s of a mean TTFT of %s does not depend on the prompt", text.Seconds(min(fixed, mean)/1e3), text.Seconds(mean/1e3)).
			cite(l.FixedMS, &t.TTFTMS.Mean).when(fixed >= max(0.6*mean, 20) && l.SpreadTokens >= prompt/4 && l.ErrorMS*prompt/1000 <= 0.2*mean)
	}),
}, {
	ID:        "no_parallel_scaling",
	Doc:       "More open requests brought no more tokens a second.",
	Threshold: "Nearly twice the requests or more gave under 15% more than the lowest level, each seen for 1 s.",
	Advice:    "turn on continuous batching, or queue requests: more at once only adds latency",
	Check: timed(func(_ *Subject, t *profile.Throughput) *Match {
		var low, best *profile.Level
		for i := range t.ByConcurrency {
			switch l := &t.ByConcurrency[i]; {
			case l.WallS < 1:
			case low == nil:
				low = l
			case l.Requests >= 1.8*low.Requests && (best == nil || l.OutputTokensPerS > best.OutputTokensPerS):
				best = l
			}
		}
		if best == nil {
			return nil
		}
		return info("%.0f open requests gave %s tokens/s, and %.0f gave %s", low.Requests, text.Number(low.OutputTokensPerS), best.Requests, text.Number(best.OutputTokensPerS)).
			cite(&low.OutputTokensPerS, &best.OutputTokensPerS, &best.Requests).when(best.OutputTokensPerS < 1.15*low.OutputTokensPerS)
	}),
}, {
	ID:        "decode_vs_bandwidth",
	Doc:       "One stream's speed as a share of the limit that reading the weights sets. Needs the model, and one card that holds it or else the machine's bandwidth.",
	Threshold: "Always given when known. Over 120% it is not: the weights fit a cache, or tokens were drafted.",
	Advice:    "near the limit, only a smaller model or batching helps; far below it, the engine has room",
	Check: timed(func(s *Subject, t *profile.Throughput) *Match {
		if s.Run.Model == nil {
			return nil
		}
		bytes, bandwidth, where := s.Run.Model.BytesPerToken, s.Run.Host.MemoryBandwidthBytesPerS, "this machine's memory"
		if cards := s.cards(); len(cards) > 0 {
			c := cards[0]
			if len(cards) > 1 || !(num(cmp.Or(c.ProcessMemoryPeakBytes, c.MemoryPeakBytes)) >= 0.9*num(bytes)) {
				return nil
			}
			bandwidth, where = c.device.BandwidthBytesPerS, fmt.Sprint(c, "'s memory")
		}
		limit := num(bandwidth) / num(bytes)
		share := num(t.DecodeTokensPerS) / limit
		return info("a stream decodes at %s of the %s tokens/s that %s allows, reading %s a token", text.Percent(share), text.Number(limit), where, text.Bytes(num(bytes))).
			cite(t.DecodeTokensPerS, bytes, bandwidth).when(share <= 1.2)
	}),
}}
