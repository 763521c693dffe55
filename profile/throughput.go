package profile

// Throughput is what token timers saw. A chunk is one arrival of one or more
// tokens. The distributions hold successful requests only, and warm-up
// requests add only to their count, WarmupS and WarmupTokens.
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

	QueueMS   *Dist    `json:"queue_ms,omitzero"`   // From a request's start until the engine admitted it.
	PrefillMS *Dist    `json:"prefill_ms,omitzero"` // From then to its first token.
	AddedMS   *Dist    `json:"added_ms,omitzero"`   // In a gateway, a request's TTFT less that of its upstream call.
	Goodput   *Goodput `json:"goodput,omitzero"`    // Requests that met the program's limits.

	Errors           map[string]int64 `json:"errors,omitempty"`            // Failed requests, by status ("429") or kind ("timeout").
	AbandonedMS      *Dist            `json:"abandoned_ms,omitzero"`       // How long those who gave up had waited: cancelled requests, and those past their caller's deadline.
	Unanswered       int64            `json:"unanswered,omitzero"`         // Those of them that had no token yet.
	UnansweredWaitMS *float64         `json:"unanswered_wait_ms,omitzero"` // The mean wait of those.
	CachedTokens     *int64           `json:"cached_tokens,omitzero"`      // The part of prompt_tokens that the engine did not compute, where it said.
	ReasoningTokens  *int64           `json:"reasoning_tokens,omitzero"`   // The part of output_tokens that was reasoning, where that is known.
	Unrated          map[string]int64 `json:"unrated,omitempty"`           // Successful requests whose rate could not be known, by the reason, such as "burst".
	WarmupS          *float64         `json:"warmup_s,omitzero"`           // Time in which only warm-ups were open. The total's tokens_per_s leaves it out.
	WarmupTokens     *int64           `json:"warmup_tokens,omitzero"`      // Their output, which is not in output_tokens.
	MissedAtMost     int64            `json:"missed_at_most,omitzero"`     // For a label or an attribute's value: up to this many more of its requests are counted under "(other)".

	FirstTTFTMS       *float64 `json:"first_ttft_ms,omitzero"`       // The TTFT of the first request to begin.
	FirstPromptTokens *int64   `json:"first_prompt_tokens,omitzero"` // Its prompt.
	Stalls            int64    `json:"stalls,omitzero"`              // Gaps of at least 5 times their stream's usual gap, and 50 ms more.
	StalledShare      *float64 `json:"stalled_share,omitzero"`       // Their part of the streams' time after the first token.
	GapByPosition     *Line    `json:"gap_by_position,omitzero"`     // The time per token against its position, within each request.
	TTFTByPrompt      *Line    `json:"ttft_by_prompt,omitzero"`      // TTFT against the length of the prompt's uncached part.
	ByConcurrency     []Level  `json:"by_concurrency,omitempty"`     // Throughput at each number of open requests, lowest first.
}

// Goodput counts the requests that succeeded within limits.
type Goodput struct {
	TTFTLimitMS  *float64 `json:"ttft_limit_ms,omitzero"` // The limit on TTFT, and on the latency of a reply that is not streamed.
	TPOTLimitMS  *float64 `json:"tpot_limit_ms,omitzero"` // The limit on TPOT.
	Requests     int64    `json:"requests"`               // Those that met both.
	Share        float64  `json:"share"`                  // Their part of those that ended ok, empty or failed, or were cancelled after missing a limit.
	RequestsPerS float64  `json:"requests_per_s"`         // Over the time with any request open.
}

// Recent is the end of a long run, to set beside the whole.
type Recent struct {
	WindowS      float64     `json:"window_s"`                // How far back it reaches: about five minutes.
	RSSPeakBytes *int64      `json:"rss_peak_bytes,omitzero"` // Most resident memory.
	CoresMean    *float64    `json:"cores_mean,omitzero"`     // Cores that the main process kept busy.
	Throughput   *Throughput `json:"throughput,omitzero"`     // What the token timers saw.
}

// A Level is the time spent with about the same number of requests open.
type Level struct {
	Requests         float64 `json:"requests"`            // The mean number open.
	WallS            float64 `json:"wall_s"`              // Time at this level.
	OutputTokensPerS float64 `json:"output_tokens_per_s"` // Over all of them.
}

// Requests counts requests by how they ended.
type Requests struct {
	OK        int64 `json:"ok"`            // Ended normally, with output or with a reply that could not be read.
	Failed    int64 `json:"failed"`        // Ended with an error.
	Cancelled int64 `json:"cancelled"`     // Given up by the caller.
	Empty     int64 `json:"empty"`         // Ended normally, with no output.
	Warmup    int64 `json:"warmup"`        // Marked as warm-up, however they ended.
	Open      int64 `json:"open,omitzero"` // Not ended yet.
}
