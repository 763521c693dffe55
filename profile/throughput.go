package profile

// Throughput is what token timers saw. A chunk is one arrival of one or more
// tokens. The distributions hold successful requests only, and warm-up
// requests add nothing but their count.
type Throughput struct {
	Requests         Requests `json:"requests"`                     // Requests, by how they ended.
	FirstError       string   `json:"first_error,omitempty"`        // Why the first failed request failed.
	WallS            float64  `json:"wall_s"`                       // Time with any request open.
	PromptTokens     *int64   `json:"prompt_tokens,omitzero"`       // The sum of those that were given.
	OutputTokens     int64    `json:"output_tokens"`                // All output, that of open and failed requests included.
	TokenSource      string   `json:"token_source,omitempty"`       // Who counted: "engine", "chunks" or "mixed".
	OutputTokensPerS *float64 `json:"output_tokens_per_s,omitzero"` // Output tokens over wall_s.
	DecodeTokensPerS *float64 `json:"decode_tokens_per_s,omitzero"` // What one stream sees after its first chunk.
	TokensPerChunk   *float64 `json:"tokens_per_chunk,omitzero"`    // Above 1, a gap in itl_ms covers several tokens.
	TTFTMS           *Dist    `json:"ttft_ms,omitzero"`             // From a request's start to its first token of any kind.
	TTFOMS           *Dist    `json:"ttfo_ms,omitzero"`             // From its start to its first answer token.
	ITLMS            *Dist    `json:"itl_ms,omitzero"`              // Every gap between two chunks.
	TPOTMS           *Dist    `json:"tpot_ms,omitzero"`             // For each request, the time per token after the first chunk.
	LatencyMS        *Dist    `json:"latency_ms,omitzero"`          // From a request's start to its end.

	FirstTTFTMS       *float64 `json:"first_ttft_ms,omitzero"`       // The TTFT of the first request to begin.
	FirstPromptTokens *int64   `json:"first_prompt_tokens,omitzero"` // Its prompt.
	Stalls            int64    `json:"stalls,omitzero"`              // Gaps of at least 5 times their stream's usual gap, and 50 ms more.
	StalledShare      *float64 `json:"stalled_share,omitzero"`       // Their part of the streams' time after the first token.
	GapByPosition     *Line    `json:"gap_by_position,omitzero"`     // The time per token against its position, within each request.
	TTFTByPrompt      *Line    `json:"ttft_by_prompt,omitzero"`      // TTFT against the prompt's length.
	ByConcurrency     []Level  `json:"by_concurrency,omitempty"`     // Throughput at each number of open requests, lowest first.
}

// A Level is the time spent with about the same number of requests open.
type Level struct {
	Requests         float64 `json:"requests"`            // The mean number open.
	WallS            float64 `json:"wall_s"`              // Time at this level.
	OutputTokensPerS float64 `json:"output_tokens_per_s"` // Over all of them.
}

// Requests counts requests by how they ended.
type Requests struct {
	OK        int64 `json:"ok"`            // Ended normally, with output.
	Failed    int64 `json:"failed"`        // Ended with an error.
	Cancelled int64 `json:"cancelled"`     // Given up by the caller.
	Empty     int64 `json:"empty"`         // Ended normally, with no output.
	Warmup    int64 `json:"warmup"`        // Marked as warm-up, however they ended.
	Open      int64 `json:"open,omitzero"` // Not ended yet.
}

// A Tally is the mergeable form of a [Throughput]: what some requests added up
// to over some time. Durations are in nanoseconds.
type Tally struct {
	// Requests.Open is a change, and is negative if more ended than began.
	Requests     Requests `json:"requests,omitzero"`
	FirstError   string   `json:"first_error,omitempty"`
	Wall         int64    `json:"wall,omitzero"`
	PromptTokens int64    `json:"prompt_tokens,omitzero"`
	// OutputTokens is negative if an engine's count took back earlier chunks.
	OutputTokens int64 `json:"output_tokens,omitzero"`
	// ByEngine and ByChunks count requests with output by who counted it.
	ByEngine int64 `json:"by_engine,omitzero"`
	ByChunks int64 `json:"by_chunks,omitzero"`
	// Chunks held ChunkTokens, of which DecodeTokens came after their request's
	// first chunk, over DecodeTime. All four cover successful requests.
	Chunks       int64   `json:"chunks,omitzero"`
	ChunkTokens  int64   `json:"chunk_tokens,omitzero"`
	DecodeTokens int64   `json:"decode_tokens,omitzero"`
	DecodeTime   float64 `json:"decode_time,omitzero"`

	Stalls      int64   `json:"stalls,omitzero"`
	StallTime   float64 `json:"stall_time,omitzero"`
	FirstTTFT   int64   `json:"first_ttft,omitzero"`
	FirstPrompt int64   `json:"first_prompt,omitzero"`
	// GapFit has each request's points about that request's own means.
	GapFit  Fit `json:"gap_fit,omitzero"`
	TTFTFit Fit `json:"ttft_fit,omitzero"`

	TTFT    Sketch `json:"ttft,omitzero"`
	TTFO    Sketch `json:"ttfo,omitzero"`
	ITL     Sketch `json:"itl,omitzero"`
	TPOT    Sketch `json:"tpot,omitzero"`
	Latency Sketch `json:"latency,omitzero"`
}

// Merge adds o, which covers a later time, to t.
func (t *Tally) Merge(o *Tally) {
	t.Requests.OK += o.Requests.OK
	t.Requests.Failed += o.Requests.Failed
	t.Requests.Cancelled += o.Requests.Cancelled
	t.Requests.Empty += o.Requests.Empty
	t.Requests.Warmup += o.Requests.Warmup
	t.Requests.Open += o.Requests.Open
	if t.FirstError == "" {
		t.FirstError = o.FirstError
	}
	t.Wall += o.Wall
	t.PromptTokens += o.PromptTokens
	t.OutputTokens += o.OutputTokens
	t.ByEngine += o.ByEngine
	t.ByChunks += o.ByChunks
	t.Chunks += o.Chunks
	t.ChunkTokens += o.ChunkTokens
	t.DecodeTokens += o.DecodeTokens
	t.DecodeTime += o.DecodeTime
	t.Stalls += o.Stalls
	t.StallTime += o.StallTime
	if t.FirstTTFT == 0 {
		t.FirstTTFT, t.FirstPrompt = o.FirstTTFT, o.FirstPrompt
	}
	t.GapFit.Merge(o.GapFit)
	t.TTFTFit.Merge(o.TTFTFit)
	t.TTFT.Merge(&o.TTFT)
	t.TTFO.Merge(&o.TTFO)
	t.ITL.Merge(&o.ITL)
	t.TPOT.Merge(&o.TPOT)
	t.Latency.Merge(&o.Latency)
}

// Throughput turns the sums into rates and distributions.
func (t *Tally) Throughput() Throughput {
	out := Throughput{
		Requests:     t.Requests,
		FirstError:   t.FirstError,
		WallS:        float64(t.Wall) / 1e9,
		OutputTokens: t.OutputTokens,
		TTFTMS:       t.TTFT.Dist(),
		TTFOMS:       t.TTFO.Dist(),
		ITLMS:        t.ITL.Dist(),
		TPOTMS:       t.TPOT.Dist(),
		LatencyMS:    t.Latency.Dist(),

		PromptTokens:      positive(t.PromptTokens),
		FirstTTFTMS:       ratio(float64(t.FirstTTFT), 1e6),
		FirstPromptTokens: positive(t.FirstPrompt),
		Stalls:            t.Stalls,
		StalledShare:      ratio(t.StallTime, max(t.DecodeTime, t.StallTime)),
		GapByPosition:     t.GapFit.line(false),
		TTFTByPrompt:      t.TTFTFit.line(true),
	}
	out.OutputTokensPerS = ratio(float64(t.OutputTokens), out.WallS)
	out.DecodeTokensPerS = ratio(float64(t.DecodeTokens), t.DecodeTime/1e9)
	out.TokensPerChunk = ratio(float64(t.ChunkTokens), float64(t.Chunks))
	switch {
	case t.ByEngine > 0 && t.ByChunks > 0:
		out.TokenSource = "mixed"
	case t.ByEngine > 0:
		out.TokenSource = "engine"
	case t.OutputTokens > 0:
		out.TokenSource = "chunks"
	}
	return out
}

func positive(n int64) *int64 {
	if n <= 0 {
		return nil
	}
	return &n
}

func ratio(a, b float64) *float64 {
	if a <= 0 || b <= 0 {
		return nil
	}
	r := a / b
	return &r
}
