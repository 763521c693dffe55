package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/scope/scope/internal/series/outcomes"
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
	Check:     timed(failedRequests),
}, {
	ID:        "clients_gave_up",
	Doc:       "Clients left, or ran past their deadline, before their first token. The latencies hold only those who stayed, and so look better than they were.",
	Threshold: "3 or more, and 5% of the requests, after a mean wait of 100 ms. Those who leave at once, or in the middle of a reply, did not tire of waiting.",
	Advice:    "find what they waited for: a queue, a backend that had stalled, or a model that was loading",
	Check:     timed(clientsGaveUp),
}, {
	ID:        "token_stalls",
	Doc:       "Streams paused between tokens. The worst pauses are listed with their causes.",
	Threshold: "One or more; a warning if they took a fifth of the streams' time and one lasted 250 ms, which a reader notices.",
	Advice:    "see each stall's cause",
	Check:     timed(tokenStalls),
}, {
	ID:        "recent_slowdown",
	Doc:       "The last minutes of a long run were slower than the run as a whole.",
	Threshold: "A median TPOT or TTFT 1.5 times the whole run's and 1 ms more, over 20 requests or more.",
	Advice:    "see what changed: the load, the recent cores and memory, or the stalls' causes",
	Check:     timed(recentSlowdown),
}, {
	ID:        "slow_first_request",
	Doc:       "The first request waited much longer for its first token than the rest.",
	Threshold: "3 times the median of 4 or more, and 50 ms more, with a prompt no longer than 1.5 times the mean uncached prompt.",
	Advice:    "send a warm-up request before taking traffic",
	Check:     timed(slowFirstRequest),
}, {
	ID:        "slows_with_context",
	Doc:       "Tokens came more slowly the further a reply had got.",
	Threshold: "A slope of 5 standard errors that adds a quarter to the gap, over replies of 200 tokens or more: a machine's speed drifts too.",
	Advice:    "use flash attention or a quantized KV cache, or keep contexts shorter",
	Check:     timed(slowsWithContext),
}, {
	ID:        "ttft_fixed_cost",
	Doc:       "Most of the time to the first token does not depend on the prompt's length. Needs prompt tokens, from `Usage`.",
	Threshold: "60% of the mean and 20 ms, from prompts whose uncached parts vary by a quarter, with a fit good to 20% of the mean.",
	Advice:    "look at queueing, the network and per-request set-up; faster prefill will not help",
	Check:     timed(ttftFixedCost),
}, {
	ID:        "no_parallel_scaling",
	Doc:       "More open requests brought no more tokens a second.",
	Threshold: "Nearly twice the requests or more gave under 15% more than the lowest level, each seen for 1 s. Prefill took at most a quarter of the time, as far as that is known.",
	Advice:    "turn on continuous batching, or queue requests: more at once only adds latency",
	Check:     timed(noParallelScaling),
}, {
	ID:        "decode_vs_bandwidth",
	Doc:       "One stream's speed as a share of the limit that reading the weights sets. Needs the model, and one card that holds it or else the machine's bandwidth.",
	Threshold: "Always given when known. Over 120% it is not: the weights fit a cache, or tokens were drafted.",
	Advice:    "near the limit, only a smaller model or batching helps; far below it, the engine has room",
	Check:     timed(decodeVsBandwidth),
}}

// meanUncachedPrompt is the mean number of prompt tokens that the engine had to compute.
func meanUncachedPrompt(t *profile.Throughput) float64 {
	return (num(t.PromptTokens) - orZero(t.CachedTokens)) / float64(t.TTFTMS.Count)
}

// inSeconds words a time that is given in milliseconds.
func inSeconds(ms float64) string { return text.Seconds(ms / 1e3) }

func failedRequests(_ *Subject, t *profile.Throughput) *Match {
	failed := t.Requests.Failed
	return warning("%d of %d requests failed%s; the first: %s", failed, outcomes.Measured(t.Requests), commonestErrors(t.Errors), t.FirstError).
		cite(&t.Requests.Failed).
		when(failed > 0)
}

// commonestErrors lists the main kinds of error in brackets, if there are several.
func commonestErrors(errors map[string]int64) string {
	const shown = 3
	if len(errors) < 2 {
		return ""
	}
	kinds := slices.Sorted(maps.Keys(errors))
	slices.SortStableFunc(kinds, func(a, b string) int { return cmp.Compare(errors[b], errors[a]) })
	var parts []string
	for _, kind := range kinds[:min(len(kinds), shown)] {
		parts = append(parts, fmt.Sprintf("%d with %s", errors[kind], kind))
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func clientsGaveUp(s *Subject, t *profile.Throughput) *Match {
	wait := num(t.UnansweredWaitMS)
	many := t.Unanswered >= 3 && float64(t.Unanswered) >= 0.05*float64(outcomes.Measured(t.Requests))
	m := warning("%d of %d clients gave up before their first token, after waiting %s on average", t.Unanswered, outcomes.Measured(t.Requests), inSeconds(wait)).
		cite(&t.Unanswered, t.UnansweredWaitMS)
	if t.TTFTMS != nil {
		m.Detail += fmt.Sprintf("; the TTFT of at most %s leaves them out", inSeconds(t.TTFTMS.Max))
	}
	if name, part := whoGaveUp(s.Run); part != nil {
		m.Detail += fmt.Sprintf("; %d of them had %s", part.Unanswered, name)
		m.Advice = fmt.Sprintf("find what the requests with %s waited for: a queue, a backend that had stalled, or a model that was loading", name)
		m.cite(&part.Unanswered)
	}
	return m.when(many && wait >= 100)
}

// whoGaveUp looks for the value of an attribute that most of those who gave up had,
// and that most of the others did not. It returns nil if none stands out.
func whoGaveUp(run *profile.Run) (name string, part *profile.Throughput) {
	whole := run.Throughput
	stayed := max(outcomes.Measured(whole.Requests)-whole.Unanswered, 1)
	// A value's lead is its share of those who gave up, less its share of the others.
	bestLead := 0.5
	for _, key := range slices.Sorted(maps.Keys(run.Attrs)) {
		for _, value := range slices.Sorted(maps.Keys(run.Attrs[key])) {
			t := run.Attrs[key][value]
			if t == nil || t.Unanswered == 0 || value == profile.Other {
				continue
			}
			lead := float64(t.Unanswered)/float64(whole.Unanswered) - float64(outcomes.Measured(t.Requests)-t.Unanswered)/float64(stayed)
			if lead > bestLead {
				bestLead = lead
				name = key + "=" + value
				part = t
			}
		}
	}
	return name, part
}

func tokenStalls(s *Subject, t *profile.Throughput) *Match {
	stalls := s.Run.Diagnosis.Stalls
	if t.Stalls == 0 || len(stalls) == 0 {
		return nil
	}
	cause := mainCause(stalls)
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
}

// mainCause returns the cause whose stalls took longest in all.
func mainCause(stalls []profile.Stall) string {
	main := stalls[0].Cause
	took := map[string]float64{}
	for _, stall := range stalls {
		took[stall.Cause] += stall.GapMS
		if took[stall.Cause] > took[main] {
			main = stall.Cause
		}
	}
	return main
}

func recentSlowdown(s *Subject, whole *profile.Throughput) *Match {
	recent := s.Run.Recent
	if recent == nil || recent.Throughput == nil {
		return nil
	}
	slower := func(what string, now, usual *profile.Dist) *Match {
		if now == nil || usual == nil {
			return nil
		}
		return warning("in the last %s the median %s was %s, against %s since the start", text.Seconds(recent.WindowS), what, inSeconds(now.P50), inSeconds(usual.P50)).
			cite(&now.P50, &usual.P50).
			when(now.Count >= 20 && now.P50 >= max(1.5*usual.P50, usual.P50+1))
	}
	return cmp.Or(
		slower("time per token", recent.Throughput.TPOTMS, whole.TPOTMS),
		slower("TTFT", recent.Throughput.TTFTMS, whole.TTFTMS),
	)
}

func slowFirstRequest(_ *Subject, t *profile.Throughput) *Match {
	if t.TTFTMS == nil || t.TTFTMS.Count < 4 {
		return nil
	}
	first := num(t.FirstTTFTMS)
	median := t.TTFTMS.P50
	hadMoreToDo := num(t.FirstPromptTokens) > 1.5*meanUncachedPrompt(t)
	return info("the first token of the first request took %s, against a median of %s", inSeconds(first), inSeconds(median)).
		cite(t.FirstTTFTMS, &t.TTFTMS.P50).
		when(first >= max(3*median, median+50) && !hadMoreToDo)
}

func slowsWithContext(_ *Subject, t *profile.Throughput) *Match {
	line := t.GapByPosition
	if line == nil || t.TPOTMS == nil {
		return nil
	}
	// Positions are spread evenly over a reply, so its length is √12 standard deviations.
	length := line.SpreadTokens * 3.46
	sure := line.MSPer1000Tokens >= 5*line.ErrorMS
	addedMS := line.MSPer1000Tokens * length / 1000
	return info("each 1,000 tokens add %s to a mean gap of %s", inSeconds(line.MSPer1000Tokens), inSeconds(t.TPOTMS.Mean)).
		cite(&line.MSPer1000Tokens, &line.ErrorMS, &t.TPOTMS.Mean).
		when(sure && length >= 195 && addedMS >= 0.25*t.TPOTMS.Mean)
}

func ttftFixedCost(_ *Subject, t *profile.Throughput) *Match {
	line := t.TTFTByPrompt
	if line == nil || t.TTFTMS == nil {
		return nil
	}
	fixed := num(line.FixedMS)
	mean := t.TTFTMS.Mean
	prompt := meanUncachedPrompt(t)
	sure := line.SpreadTokens >= prompt/4 && line.ErrorMS*prompt/1000 <= 0.2*mean
	return info("%s of a mean TTFT of %s does not depend on the prompt", inSeconds(min(fixed, mean)), inSeconds(mean)).
		cite(line.FixedMS, &t.TTFTMS.Mean).
		when(sure && fixed >= max(0.6*mean, 20))
}

func noParallelScaling(s *Subject, t *profile.Throughput) *Match {
	// low is the lowest level, and best the fastest of those well above it.
	var low, best *profile.Level
	for i := range t.ByConcurrency {
		level := &t.ByConcurrency[i]
		switch {
		case level.WallS < 1:
		case low == nil:
			low = level
		case level.Requests >= 1.8*low.Requests && (best == nil || level.OutputTokensPerS > best.OutputTokensPerS):
			best = level
		}
	}
	if best == nil {
		return nil
	}
	return info("output was %s tokens/s with %s open, and %s with %.0f",
		text.Number(low.OutputTokensPerS), text.Count(int64(math.Round(low.Requests)), "request"), text.Number(best.OutputTokensPerS), best.Requests).
		cite(&low.OutputTokensPerS, &best.OutputTokensPerS, &best.Requests).
		when(best.OutputTokensPerS < 1.15*low.OutputTokensPerS && prefillSeconds(s.Run) <= t.WallS/4)
}

// prefillSeconds estimates how long the engine spent on prompts, from whatever the
// run has. Such time makes no output however well the engine batches.
func prefillSeconds(run *profile.Run) float64 {
	t := run.Throughput
	var ms float64
	if d := t.PrefillMS; d != nil {
		ms = d.Mean * float64(d.Count)
	} else if line := t.TTFTByPrompt; line != nil && line.MSPer1000Tokens >= 3*line.ErrorMS {
		ms = line.MSPer1000Tokens * (orZero(t.PromptTokens) - orZero(t.CachedTokens)) / 1000
	}
	if group := run.Groups["prefill"]; group != nil {
		return max(ms/1e3, group.WallS)
	}
	return ms / 1e3
}

func decodeVsBandwidth(s *Subject, t *profile.Throughput) *Match {
	if s.Run.Model == nil {
		return nil
	}
	bytes := s.Run.Model.BytesPerToken
	bandwidth := s.Run.Host.MemoryBandwidthBytesPerS
	where := "this machine's memory"
	if cards := s.cards(); len(cards) > 0 {
		card := cards[0]
		holdsModel := num(cmp.Or(card.ProcessMemoryPeakBytes, card.MemoryPeakBytes)) >= 0.9*num(bytes)
		if len(cards) > 1 || !holdsModel {
			return nil
		}
		bandwidth = card.device.BandwidthBytesPerS
		where = fmt.Sprint(card, "'s memory")
	}
	limit := num(bandwidth) / num(bytes)
	share := num(t.DecodeTokensPerS) / limit
	return info("a stream decodes at %s of the %s tokens/s that %s allows, reading %s a token", text.Percent(share), text.Number(limit), where, text.Bytes(num(bytes))).
		cite(t.DecodeTokensPerS, bytes, bandwidth).
		when(share <= 1.2)
}
