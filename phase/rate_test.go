package phase

import (
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// An arrival is a chunk at some milliseconds into the run.
type arrival struct {
	ms float64
	reply.Chunk
}

// repeat returns n arrivals of the same chunk from first on, step apart.
func repeat(n int, first, step float64, c reply.Chunk) (all []arrival) {
	for _, ms := range evenly(n, first, step) {
		all = append(all, arrival{ms, c})
	}
	return all
}

func join(parts ...[]arrival) []arrival {
	all := slices.Concat(parts...)
	slices.SortStableFunc(all, func(a, b arrival) int { return int(1000 * (a.ms - b.ms)) })
	return all
}

// These chunks have the 4 bytes of a usual token, or a multiple.
var (
	word      = reply.Chunk{Answer: 1, Bytes: 4}
	phrase    = reply.Chunk{Answer: 1, Bytes: 20}
	thought   = reply.Chunk{Reasoning: 1, Bytes: 4}
	wholeCall = reply.Chunk{Tool: 1, Bytes: 120, Unsized: true}
	otherWord = reply.Chunk{Choice: 1, Answer: 1, Bytes: 4}
)

// Each case's TPOT is the pace at which its engine made tokens.
var rateCases = map[string]struct {
	arrivals          []arrival
	facts             reply.Facts
	tpot              float64
	unrated           string
	output, reasoning int64
}{
	"a token a chunk":           {arrivals: repeat(5, 300, 100, word), tpot: 100, output: 5},
	"one token":                 {arrivals: repeat(1, 300, 0, word), facts: reply.Facts{Output: 2}, output: 2},
	"five tokens in each chunk": {arrivals: repeat(5, 3000, 100, phrase), facts: reply.Facts{Output: 25}, tpot: 20, output: 25},
	"a small first chunk":       {arrivals: join(repeat(1, 300, 0, word), repeat(4, 400, 100, phrase)), facts: reply.Facts{Output: 21}, tpot: 20, output: 21},
	"wordy chunks, and no count": {
		arrivals: repeat(5, 300, 100, reply.Chunk{Answer: 1, Bytes: 80}), unrated: "unsized_chunks", output: 5,
	},
	"most of the text in the first chunk": {
		arrivals: join(repeat(1, 300, 0, reply.Chunk{Answer: 1, Bytes: 400}), repeat(2, 400, 100, word)),
		facts:    reply.Facts{Output: 90}, unrated: "unsized_chunks", output: 90,
	},
	"a running count": {
		arrivals: join(repeat(1, 2000, 0, reply.Chunk{Answer: 20, Counted: true}), repeat(2, 2500, 500, reply.Chunk{Answer: 5, Counted: true})),
		facts:    reply.Facts{Output: 31}, tpot: 100, output: 31,
	},
	"reasoning, whole": {
		arrivals: join(repeat(8, 300, 100, thought), repeat(3, 1100, 100, word)),
		facts:    reply.Facts{Output: 11, Reasoning: 8}, tpot: 100, output: 11, reasoning: 8,
	},
	"reasoning, whole, with a faster answer": {
		arrivals: join(repeat(6, 300, 100, thought), repeat(5, 850, 50, word)),
		facts:    reply.Facts{Output: 11, Reasoning: 6}, tpot: 75, output: 11, reasoning: 6,
	},
	"reasoning that the count leaves out": {
		arrivals: join(repeat(8, 300, 100, thought), repeat(3, 1100, 100, word)),
		facts:    reply.Facts{Output: 3}, tpot: 100, output: 11, reasoning: 8,
	},
	"reasoning that is counted apart": {
		arrivals: repeat(5, 2100, 100, word), facts: reply.Facts{Output: 5, Reasoning: 20}, tpot: 100, output: 25, reasoning: 20,
	},
	"reasoning, hidden": {
		arrivals: repeat(5, 2100, 100, word), facts: reply.Facts{Output: 25, Reasoning: 20}, tpot: 100, output: 25, reasoning: 20,
	},
	"reasoning, hidden, with no other count": {
		arrivals: repeat(5, 2100, 100, word), facts: reply.Facts{Reasoning: 20}, tpot: 100, output: 25, reasoning: 20,
	},
	"reasoning, hidden and not counted apart": {
		arrivals: repeat(5, 2100, 100, phrase), facts: reply.Facts{Output: 45, Thinking: reply.ThinkingHidden}, unrated: "unstreamed_tokens", output: 45,
	},
	"reasoning that nothing mentions": {
		arrivals: repeat(5, 2100, 100, word), facts: reply.Facts{Output: 25}, unrated: "unstreamed_tokens", output: 25,
	},
	"reasoning, streamed as if it were the answer": {
		arrivals: repeat(25, 100, 100, word), facts: reply.Facts{Output: 25, Reasoning: 20}, tpot: 100, output: 25, reasoning: 20,
	},
	"a summary": {
		arrivals: join(repeat(4, 5000, 10, thought), repeat(5, 20100, 100, word)),
		facts:    reply.Facts{Output: 205, Reasoning: 200, Thinking: reply.ThinkingSummary}, tpot: 100, output: 205, reasoning: 200,
	},
	"a summary that only the counts give away": {
		arrivals: join(repeat(4, 5000, 10, thought), repeat(5, 20100, 100, word)),
		facts:    reply.Facts{Output: 205, Reasoning: 200}, tpot: 100, output: 205, reasoning: 200,
	},
	"a summary with no count of its own": {
		arrivals: join(repeat(4, 5000, 10, thought), repeat(5, 20100, 100, word)),
		facts:    reply.Facts{Output: 205, Thinking: reply.ThinkingSummary}, unrated: "unstreamed_tokens", output: 205,
	},
	"a summary in the middle of the answer": {
		arrivals: join(repeat(2, 100, 100, word), repeat(2, 5000, 10, thought), repeat(2, 9000, 100, word)),
		facts:    reply.Facts{Output: 90, Reasoning: 86, Thinking: reply.ThinkingSummary}, unrated: "unstreamed_tokens", output: 90, reasoning: 86,
	},
	"nothing but a summary": {
		arrivals: repeat(4, 5000, 100, thought),
		facts:    reply.Facts{Output: 200, Reasoning: 200, Thinking: reply.ThinkingSummary}, unrated: "unstreamed_tokens", output: 200, reasoning: 200,
	},
	"a whole tool call first": {
		arrivals: join(repeat(1, 3000, 0, wholeCall), repeat(60, 3100, 100, word)), facts: reply.Facts{Output: 70}, unrated: "unsized_chunks", output: 70,
	},
	"a whole tool call, and the engine's time": {
		arrivals: repeat(1, 3000, 0, wholeCall), facts: reply.Facts{Output: 31, DecodeTime: 3 * time.Second, DecodeTokens: 30}, tpot: 100, output: 31,
	},
	"a whole tool call last": {
		arrivals: join(repeat(3, 100, 100, word), repeat(1, 3300, 0, wholeCall)), facts: reply.Facts{Output: 33}, tpot: 100, output: 33,
	},
	"a whole tool call last, and no count": {
		arrivals: join(repeat(30, 100, 100, word), repeat(1, 6000, 0, wholeCall)), unrated: "unsized_chunks", output: 31,
	},
	"a tool call that was one token after all": {
		arrivals: join(repeat(1, 100, 0, wholeCall), repeat(4, 200, 100, word)), facts: reply.Facts{Output: 5}, tpot: 100, output: 5,
	},
	"two choices": {
		arrivals: join(repeat(5, 300, 100, word), repeat(5, 301, 100, otherWord)), facts: reply.Facts{Output: 10}, tpot: 100, output: 10,
	},
	"two choices, and the count of one": {
		arrivals: join(repeat(12, 300, 100, word), repeat(12, 301, 100, otherWord)), facts: reply.Facts{Output: 12}, tpot: 100, output: 24,
	},
	"two choices of different lengths": {
		arrivals: join(repeat(5, 300, 100, otherWord), repeat(20, 350, 100, word)), facts: reply.Facts{Output: 25}, tpot: 100, output: 25,
	},
	"a burst":        {arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{Prompt: 5, Output: 30}, unrated: "burst", output: 30},
	"a single chunk": {arrivals: repeat(1, 3000, 0, phrase), facts: reply.Facts{Output: 30}, unrated: "burst", output: 30},
	"one instant":    {arrivals: repeat(30, 0, 0, word), unrated: "burst", output: 30},
	"a burst that the engine's time shows": {
		arrivals: repeat(30, 3000, 4, word), facts: reply.Facts{DecodeTime: 2900 * time.Millisecond, DecodeTokens: 29}, unrated: "burst", output: 30,
	},
	"a burst after a long prompt that was cached": {
		arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{Prompt: 100_000, Cached: 99_000, HasCached: true}, unrated: "burst", output: 30,
	},
	"a wait too short to hide anything":      {arrivals: repeat(5, 0.9, 0.001, word), tpot: 0.001, output: 5},
	"a fast engine":                          {arrivals: repeat(100, 200, 0.5, word), tpot: 0.5, output: 100},
	"a long prefill and a short answer":      {arrivals: repeat(5, 30000, 8, word), tpot: 8, output: 5},
	"a long prefill and a very fast answer":  {arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{Prompt: 100_000}, tpot: 1, output: 30},
	"a long queue and a very fast answer":    {arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{QueueTime: 2900 * time.Millisecond}, tpot: 1, output: 30},
	"long hidden reasoning on a fast engine": {arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{Output: 2930, Reasoning: 2900}, tpot: 1, output: 2930, reasoning: 2900},
	"a very fast answer that the engine confirms": {
		arrivals: repeat(30, 3000, 1, word), facts: reply.Facts{DecodeTime: 29 * time.Millisecond, DecodeTokens: 29}, tpot: 1, output: 30,
	},
	"a buffer that is let go twice": {arrivals: join(repeat(20, 2000, 0.01, word), repeat(20, 4000, 0.01, word)), tpot: 100, output: 40},
	"a buffer that is let go twice, to a reader that pauses": {
		arrivals: join(repeat(5, 2000, 0.25, word), repeat(15, 2006.5, 0.25, word), repeat(20, 4005.25, 0.25, word)), tpot: 100, output: 40,
	},
	"a burst that takes three round trips": {
		arrivals: repeat(3, 3000, 40, reply.Chunk{Answer: 10, Bytes: 40}), facts: reply.Facts{Prompt: 10, Output: 30}, unrated: "burst", output: 30,
	},
	"a long prefill and a few large chunks": {
		arrivals: repeat(3, 3000, 40, reply.Chunk{Answer: 10, Bytes: 40}), facts: reply.Facts{Prompt: 20_000, Output: 30}, tpot: 4, output: 30,
	},
	"a fast engine that stalls": {arrivals: join(repeat(100, 50, 1, word), repeat(1, 2050, 0, word)), tpot: 20, output: 101},
	"the reader's veto":         {arrivals: repeat(5, 300, 100, word), facts: reply.Facts{Unrated: true}, unrated: "unsized_chunks", output: 5},
	"untimed":                   {arrivals: repeat(5, 300, 100, word), facts: reply.Facts{Untimed: true}, unrated: "untimed", output: 5},
}

func playArrivals(t *testing.T, arrivals []arrival, facts reply.Facts) (*profile.Run, profile.Request) {
	t.Helper()
	run, listed := onRig(t, func(g *rig) {
		timer, reader := g.linked(reply.Link{})
		for _, a := range arrivals {
			g.at(a.ms)
			reader.Chunk(a.Chunk)
		}
		reader.Report(facts)
		timer.End(nil)
	})
	return run, listed[0]
}

func TestRateIsRightOrAbsentWithANote(t *testing.T) {
	for name, c := range rateCases {
		t.Run(name, func(t *testing.T) {
			run, record := playArrivals(t, c.arrivals, c.facts)
			got := run.Throughput
			if got.OutputTokens != c.output || record.OutputTokens != c.output || record.ReasoningTokens != c.reasoning {
				t.Errorf("%d tokens, %d of them reasoning; want %d and %d", got.OutputTokens, record.ReasoningTokens, c.output, c.reasoning)
			}
			if c.tpot > 0 {
				wantOne(t, "TPOT", got.TPOTMS, c.tpot)
				testenv.Near(t, "the decode rate", got.DecodeTokensPerS, 1000/c.tpot, 1e-3)
			} else {
				testenv.Absent(t, "TPOT", got.TPOTMS)
				testenv.Absent(t, "the decode rate", got.DecodeTokensPerS)
			}
			if c.unrated == "" {
				wantJSON(t, "unrated", got.Unrated, "null")
				return
			}
			wantJSON(t, "unrated", got.Unrated, `{"`+c.unrated+`":1}`)
			testenv.Mentions(t, run.Notes, "no TPOT or decode speed for 1 request: ")
		})
	}
}

func TestGapsAreThoseOfOneChoice(t *testing.T) {
	c := rateCases["two choices"]
	run, record := playArrivals(t, c.arrivals, c.facts)
	if d := run.Throughput.ITLMS; d.Count != 4 || d.Min != 100 || record.WorstGap != 100e6 || record.Last != 701e6 {
		t.Errorf("the gaps are %+v in %+v", d, record)
	}
	testenv.Near(t, "tokens a chunk", run.Throughput.TokensPerChunk, 1, 0)
}

// Two words come 20 ms apart, and the engine counts three tokens.
func TestTheTokenThatClosesAReplyIsNotInItsRate(t *testing.T) {
	for name, c := range map[string]struct {
		end     float64
		closing int
		tpot    float64
	}{
		"it is made after the last word":     {140, 1, 20},
		"it comes along with the last word":  {120, 1, 10},
		"the last event may hold two tokens": {140, 0, 10},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := onRig(t, func(g *rig) {
				timer, reader := g.linked(reply.Link{})
				for _, a := range repeat(2, 100, 20, word) {
					g.at(a.ms)
					reader.Chunk(a.Chunk)
				}
				g.at(c.end)
				reader.Report(reply.Facts{Output: 3, Closing: c.closing})
				timer.End(nil)
			})
			wantOne(t, "TPOT", run.Throughput.TPOTMS, c.tpot)
			if got := run.Throughput.OutputTokens; got != 3 {
				t.Errorf("%d tokens, want 3", got)
			}
		})
	}
}

func TestUntimedChunksOnlyCount(t *testing.T) {
	c := rateCases["untimed"]
	run, record := playArrivals(t, c.arrivals, c.facts)
	if got := run.Throughput; got.TTFTMS != nil || got.TTFOMS != nil || got.ITLMS != nil || record.WorstGap != 0 || got.Requests.OK != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTimersDrivenByHandAreReconciledToo(t *testing.T) {
	for name, c := range map[string]struct {
		moments []float64
		output  int
		tpot    float64
	}{
		"the wait could hide the other tokens":     {evenly(5, 2100, 100), 25, 0},
		"the wait is too short to hide them":       {evenly(5, 1500, 100), 21 + 20, 10},
		"the engine also counts the closing token": {evenly(100, 3000, 10), 101, 9.9},
		"a burst":                       {evenly(30, 3000, 0.1), 0, 0},
		"a buffer that is let go twice": {slices.Concat(evenly(40, 2000, 0.01), evenly(40, 2800, 0.01)), 0, 20},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := onRig(t, func(g *rig) {
				timer := g.NewTimer()
				g.tokensAt(timer, c.moments...)
				timer.Usage(0, c.output)
				timer.End(nil)
			})
			if c.tpot > 0 {
				wantOne(t, "TPOT", run.Throughput.TPOTMS, c.tpot)
				return
			}
			testenv.Absent(t, "TPOT", run.Throughput.TPOTMS)
			testenv.Mentions(t, run.Notes, "no TPOT")
		})
	}
}

// Prefill takes 20 ms, and 0.1 ms for each token that is not cached.
func TestTTFTIsFittedAgainstTheUncachedPrompt(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		for i, cached := range []int{0, 900, 500, 1000, 100, 700} {
			timer := g.NewTimer()
			prompt := 1000 + 10*i
			time.Sleep(20*time.Millisecond + time.Duration(prompt-cached)*100*time.Microsecond)
			timer.Token()
			timer.Usage(prompt, 1)
			timer.Cached(cached)
			timer.End(nil)
		}
		// This one's wait went on hidden reasoning, and says nothing of prefill.
		timer, reader := g.linked(reply.Link{})
		time.Sleep(9 * time.Second)
		reader.Chunk(word)
		reader.Report(reply.Facts{Prompt: 50, Output: 901, Reasoning: 900})
		timer.End(nil)
	})
	line := run.Throughput.TTFTByPrompt
	testenv.Near(t, "the slope", &line.MSPer1000Tokens, 100, 1e-6)
	testenv.Near(t, "the fixed part", line.FixedMS, 20, 1e-6)
}
