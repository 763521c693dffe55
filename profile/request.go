package profile

import (
	"log/slog"
	"time"
)

// The outcomes of a [Request]. Each is also its key in [Requests].
const (
	OutcomeOK        = "ok"        // It ended normally, with output.
	OutcomeFailed    = "failed"    // It ended with an error.
	OutcomeCancelled = "cancelled" // Its caller gave up.
	OutcomeEmpty     = "empty"     // It ended normally, with no output.
	OutcomeWarmup    = "warmup"    // It was a warm-up, however it ended.
)

// A Request is the record of one request that has ended. It holds no prompt and
// no generated text.
//
// In Go, its moments are nanoseconds since the start of the run, and its
// durations are nanoseconds. In JSON and in a log it has the keys of run.json,
// such as ttft_ms and latency_ms, and what was not measured has no key.
type Request struct {
	// Start is when it began.
	Start int64
	// First and Last are when its first and last chunks came, if Chunks is not 0.
	First int64
	Last  int64
	// End is when it ended.
	End int64
	// Chunks is the number of arrivals that were timed.
	Chunks int64
	// TPOT is its time for each token after the first chunk, or 0 if that is not known.
	TPOT int64
	// PromptTokens is 0 if it was not given.
	PromptTokens int64
	// OutputTokens includes the reasoning. It means nothing if Uncounted is set.
	OutputTokens int64
	// Outcome is [OutcomeOK] or one of its siblings.
	Outcome string
	// Label is the one that the program gave it, if any.
	Label string
	// Upstream marks a gateway's call on behalf of another request.
	Upstream bool

	// ID is the one that it was given, or else "scope-" and a number that is
	// unique within the run. Recordings of the first format have none.
	ID string
	// ParentID is the ID of the request that an upstream call served.
	ParentID string
	// StartedAt is the time of day at Start, in UTC. In a run, or read from its
	// recording, it follows any steps of the wall clock, as [Run.TimeAt] does. As a
	// request ends, it is simply the start of the run plus Start.
	StartedAt time.Time
	// Status is its HTTP status, or 0.
	Status int
	// ErrorKind is a failed request's key in [Throughput.Errors].
	ErrorKind string
	// Error is why it failed, with credentials masked.
	Error string
	// Attrs are its attributes.
	Attrs Attrs
	// CachedTokens is the part of the prompt that the engine did not compute, if
	// HasCached is set.
	CachedTokens int64
	// ReasoningTokens is the part of the output that was reasoning, or 0.
	ReasoningTokens int64
	// Queue is how long it waited to be admitted, if HasQueue is set.
	Queue int64
	// WorstGap is the longest time between two of its chunks, or 0 if there is none.
	WorstGap int64
	// HasCached and HasQueue tell a measured zero from a missing figure.
	HasCached bool
	HasQueue  bool
	// Uncounted means that its reply could not be read, so its output is not known.
	Uncounted bool

	// Gaps holds the times between its chunks, if they count toward the run's ITL.
	// Only an observer gets it, and must neither change nor keep it.
	Gaps *Sketch
}

// Latency returns the time from its start to its end.
func (r Request) Latency() time.Duration { return time.Duration(r.End - r.Start) }

// TTFT returns the time to its first token, and whether that was measured.
func (r Request) TTFT() (time.Duration, bool) {
	if r.Chunks == 0 {
		return 0, false
	}
	return time.Duration(r.First - r.Start), true
}

// LogValue makes a Request a [slog.LogValuer]. The group has the same keys as
// its JSON.
func (r Request) LogValue() slog.Value {
	j := r.toJSON()
	var group []slog.Attr
	group = appendSet(group, "id", j.ID)
	group = appendSet(group, "started_at", j.StartedAt)
	group = appendMeasured(group, "start_s", j.StartS)
	group = appendSet(group, "outcome", j.Outcome)
	group = appendSet(group, "status", j.Status)
	group = appendSet(group, "error_kind", j.ErrorKind)
	group = appendSet(group, "error", j.Error)
	group = appendSet(group, "label", j.Label)
	var attrs []slog.Attr
	for key, value := range r.Attrs.All() {
		attrs = append(attrs, slog.String(key, value))
	}
	group = append(group, slog.GroupAttrs("attrs", attrs...))
	group = appendSet(group, "upstream", j.Upstream)
	group = appendSet(group, "parent_id", j.ParentID)
	group = appendSet(group, "prompt_tokens", j.PromptTokens)
	group = appendMeasured(group, "cached_tokens", j.CachedTokens)
	group = appendMeasured(group, "output_tokens", j.OutputTokens)
	group = appendSet(group, "reasoning_tokens", j.ReasoningTokens)
	group = appendSet(group, "chunks", j.Chunks)
	group = appendMeasured(group, "queue_ms", j.QueueMS)
	group = appendMeasured(group, "ttft_ms", j.TTFTMS)
	group = appendMeasured(group, "tpot_ms", j.TPOTMS)
	group = appendMeasured(group, "worst_gap_ms", j.WorstGapMS)
	group = appendMeasured(group, "last_token_ms", j.LastTokenMS)
	group = appendMeasured(group, "latency_ms", &j.LatencyMS)
	return slog.GroupValue(group...)
}

// appendSet appends a value unless it is zero.
func appendSet[T comparable](group []slog.Attr, key string, value T) []slog.Attr {
	var zero T
	if value == zero {
		return group
	}
	return append(group, slog.Any(key, value))
}

// appendMeasured appends a value unless it is absent.
func appendMeasured[T any](group []slog.Attr, key string, value *T) []slog.Attr {
	if value == nil {
		return group
	}
	return append(group, slog.Any(key, *value))
}
