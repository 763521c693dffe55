package profile

import (
	"encoding/json"
	"math"
	"time"
)

// requestJSON is a [Request] as JSON has it.
type requestJSON struct {
	ID              string    `json:"id,omitempty"`              // The ID that it was given, or else "scope-" and a number.
	StartedAt       time.Time `json:"started_at,omitzero"`       // When it began, by the wall clock.
	StartS          *float64  `json:"start_s"`                   // When it began, since the start of the run.
	Outcome         string    `json:"outcome"`                   // How it ended: "ok", "failed", "cancelled", "empty" or "warmup".
	Status          int       `json:"status,omitzero"`           // Its HTTP status.
	ErrorKind       string    `json:"error_kind,omitempty"`      // A failed request's key in errors.
	Error           string    `json:"error,omitempty"`           // Why it failed, with credentials masked.
	Label           string    `json:"label,omitempty"`           // Its key in labels.
	Attrs           Attrs     `json:"attrs,omitzero"`            // Its attributes, such as model and tenant.
	Upstream        bool      `json:"upstream,omitzero"`         // It is a gateway's call on behalf of another request.
	ParentID        string    `json:"parent_id,omitempty"`       // The id of that other request.
	PromptTokens    int64     `json:"prompt_tokens,omitzero"`    // Its prompt, cached tokens included.
	CachedTokens    *int64    `json:"cached_tokens,omitzero"`    // The part of the prompt that the engine did not compute.
	OutputTokens    *int64    `json:"output_tokens,omitzero"`    // Its output, reasoning included.
	ReasoningTokens int64     `json:"reasoning_tokens,omitzero"` // The part of the output that was reasoning.
	Chunks          int64     `json:"chunks,omitzero"`           // The arrivals of tokens that were timed.
	QueueMS         *float64  `json:"queue_ms,omitzero"`         // From its start until the engine admitted it.
	TTFTMS          *float64  `json:"ttft_ms,omitzero"`          // From its start to its first token.
	TPOTMS          *float64  `json:"tpot_ms,omitzero"`          // Its time per token after the first chunk.
	WorstGapMS      *float64  `json:"worst_gap_ms,omitzero"`     // The longest time between two of its chunks.
	LastTokenMS     *float64  `json:"last_token_ms,omitzero"`    // From its start to its last token.
	LatencyMS       float64   `json:"latency_ms"`                // From its start to its end.
}

// firstFormatTimes are the keys, in nanoseconds, that scope.recording/1 has in
// place of start_s and the latencies.
type firstFormatTimes struct {
	Start int64 `json:"start"`
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	End   int64 `json:"end"`
	TPOT  int64 `json:"tpot"`
}

// MarshalJSON writes the request with the keys of run.json.
func (r Request) MarshalJSON() ([]byte, error) { return json.Marshal(r.toJSON()) }

func (r *Request) toJSON() requestJSON {
	startS := float64(r.Start) / 1e9
	return requestJSON{
		ID:              r.ID,
		StartedAt:       r.StartedAt,
		StartS:          &startS,
		Outcome:         r.Outcome,
		Status:          r.Status,
		ErrorKind:       r.ErrorKind,
		Error:           r.Error,
		Label:           r.Label,
		Attrs:           r.Attrs,
		Upstream:        r.Upstream,
		ParentID:        r.ParentID,
		PromptTokens:    r.PromptTokens,
		CachedTokens:    measuredIf(r.HasCached, r.CachedTokens),
		OutputTokens:    measuredIf(!r.Uncounted, r.OutputTokens),
		ReasoningTokens: r.ReasoningTokens,
		Chunks:          r.Chunks,
		QueueMS:         measuredIf(r.HasQueue, toMS(r.Queue)),
		TTFTMS:          measuredIf(r.Chunks > 0, toMS(r.First-r.Start)),
		TPOTMS:          measuredIf(r.TPOT > 0, toMS(r.TPOT)),
		WorstGapMS:      measuredIf(r.WorstGap > 0, toMS(r.WorstGap)),
		LastTokenMS:     measuredIf(r.Chunks > 0, toMS(r.Last-r.Start)),
		LatencyMS:       toMS(r.End - r.Start),
	}
}

// UnmarshalJSON reads what MarshalJSON wrote, or a request of scope.recording/1.
func (r *Request) UnmarshalJSON(data []byte) error {
	var in struct {
		requestJSON
		firstFormatTimes
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*r = Request{
		ID:              in.ID,
		StartedAt:       in.StartedAt,
		Outcome:         in.Outcome,
		Status:          in.Status,
		ErrorKind:       in.ErrorKind,
		Error:           in.Error,
		Label:           in.Label,
		Attrs:           in.Attrs,
		Upstream:        in.Upstream,
		ParentID:        in.ParentID,
		PromptTokens:    in.PromptTokens,
		CachedTokens:    orZero(in.CachedTokens),
		HasCached:       in.CachedTokens != nil,
		OutputTokens:    orZero(in.OutputTokens),
		ReasoningTokens: in.ReasoningTokens,
		Chunks:          in.Chunks,
	}
	if in.StartS == nil {
		r.setFirstFormatTimes(in.firstFormatTimes)
		return nil
	}
	r.Uncounted = in.OutputTokens == nil
	r.setTimes(&in.requestJSON)
	return nil
}

func (r *Request) setFirstFormatTimes(in firstFormatTimes) {
	r.Start = in.Start
	r.First = in.First
	r.Last = in.Last
	r.End = in.End
	r.TPOT = in.TPOT
}

func (r *Request) setTimes(in *requestJSON) {
	// The whole seconds are taken apart, so that weeks into a run no nanosecond is lost.
	whole, fraction := math.Modf(*in.StartS)
	r.Start = int64(whole)*1e9 + int64(math.Round(fraction*1e9))
	r.End = r.Start + fromMS(in.LatencyMS)
	if in.TTFTMS != nil {
		r.First = r.Start + fromMS(*in.TTFTMS)
		r.Last = max(r.First, r.Start+fromMS(orZero(in.LastTokenMS)))
		r.Chunks = max(r.Chunks, 1)
	}
	r.Queue = fromMS(orZero(in.QueueMS))
	r.HasQueue = in.QueueMS != nil
	r.TPOT = fromMS(orZero(in.TPOTMS))
	r.WorstGap = fromMS(orZero(in.WorstGapMS))
}

func toMS(ns int64) float64 { return float64(ns) / 1e6 }

func fromMS(ms float64) int64 { return int64(math.Round(ms * 1e6)) }

// measuredIf returns a pointer to value, or nil if it was not measured.
func measuredIf[T any](measured bool, value T) *T {
	if !measured {
		return nil
	}
	return &value
}

func orZero[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}
