package profile

// Sums are the mergeable form of a run's distributions.
type Sums struct {
	Requests *Tally            `json:"requests,omitzero"`
	Labels   map[string]*Tally `json:"labels,omitempty"`
	// Attrs are by the key of an attribute, and then by its value.
	Attrs    map[string]map[string]*Tally `json:"attrs,omitempty"`
	Upstream *Tally                       `json:"upstream,omitzero"`
	// Durations are those of the finished phases, by group.
	Durations map[string]*Sketch `json:"durations,omitempty"`
	// Busy is when requests were open, oldest first.
	Busy []Stretch `json:"busy,omitempty"`
}

// A Stretch is a time in which something went on for Covered. All three are in
// nanoseconds, From and To since the start of the run.
type Stretch struct {
	From    int64 `json:"from"`
	To      int64 `json:"to"`
	Covered int64 `json:"covered"`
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
	// The successful requests whose chunks have a known size had ChunkTokens in Chunks.
	// Those that have a rate made DecodeTokens after their first chunk, in DecodeTime.
	Chunks       int64   `json:"chunks,omitzero"`
	ChunkTokens  int64   `json:"chunk_tokens,omitzero"`
	DecodeTokens int64   `json:"decode_tokens,omitzero"`
	DecodeTime   float64 `json:"decode_time,omitzero"`

	// Errors counts the failed requests by kind. Unrated counts the successful
	// ones whose rate could not be known, by the reason.
	Errors  Counts `json:"errors,omitzero"`
	Unrated Counts `json:"unrated,omitzero"`
	// Uncounted requests took time, but made an unknown number of tokens.
	Uncounted int64 `json:"uncounted,omitzero"`
	// CachedTokens is the sum over the CacheReports requests that gave a figure.
	CachedTokens    int64 `json:"cached_tokens,omitzero"`
	CacheReports    int64 `json:"cache_reports,omitzero"`
	ReasoningTokens int64 `json:"reasoning_tokens,omitzero"`
	// Unanswered requests were given up before their first token, after
	// UnansweredTime in all.
	Unanswered     int64   `json:"unanswered,omitzero"`
	UnansweredTime float64 `json:"unanswered_time,omitzero"`
	// WarmupWall is the time in which only warm-ups were open, and WarmupTokens is their output.
	WarmupWall   int64 `json:"warmup_wall,omitzero"`
	WarmupTokens int64 `json:"warmup_tokens,omitzero"`
	// Missed is for the tally of a label or of an attribute's value. At most this
	// many more of its requests were counted under [Other]. For Other itself, it is
	// the most requests that any value without a tally can have had.
	Missed int64 `json:"missed,omitzero"`

	// There were Stalls, which took StallTime in all.
	Stalls    int64   `json:"stalls,omitzero"`
	StallTime float64 `json:"stall_time,omitzero"`
	// FirstTTFT and FirstPrompt are those of the run's first request.
	FirstTTFT   int64 `json:"first_ttft,omitzero"`
	FirstPrompt int64 `json:"first_prompt,omitzero"`
	// Good requests met these limits; 0 is no limit.
	Good int64 `json:"good,omitzero"`
	// CancelledLate requests had missed one of them before they were cancelled.
	CancelledLate int64 `json:"cancelled_late,omitzero"`
	TTFTLimit     int64 `json:"ttft_limit,omitzero"`
	TPOTLimit     int64 `json:"tpot_limit,omitzero"`
	// GapFit is the time per token against its position. It has each request's
	// points about that request's own means. TTFTFit is TTFT against the uncached prompt.
	GapFit  Fit `json:"gap_fit,omitzero"`
	TTFTFit Fit `json:"ttft_fit,omitzero"`

	// These hold the distributions of the same names in Throughput.
	TTFT      Sketch `json:"ttft,omitzero"`
	TTFO      Sketch `json:"ttfo,omitzero"`
	ITL       Sketch `json:"itl,omitzero"`
	TPOT      Sketch `json:"tpot,omitzero"`
	Latency   Sketch `json:"latency,omitzero"`
	Queue     Sketch `json:"queue,omitzero"`
	Prefill   Sketch `json:"prefill,omitzero"`
	Added     Sketch `json:"added,omitzero"`
	Abandoned Sketch `json:"abandoned,omitzero"`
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
	t.Errors.Merge(o.Errors)
	t.Unrated.Merge(o.Unrated)
	t.Uncounted += o.Uncounted
	t.CachedTokens += o.CachedTokens
	t.CacheReports += o.CacheReports
	t.ReasoningTokens += o.ReasoningTokens
	t.Unanswered += o.Unanswered
	t.UnansweredTime += o.UnansweredTime
	t.WarmupWall += o.WarmupWall
	t.WarmupTokens += o.WarmupTokens
	t.Missed += o.Missed
	t.Stalls += o.Stalls
	t.StallTime += o.StallTime
	if t.FirstTTFT == 0 {
		t.FirstTTFT = o.FirstTTFT
		t.FirstPrompt = o.FirstPrompt
	}
	t.GapFit.Merge(o.GapFit)
	t.TTFTFit.Merge(o.TTFTFit)
	t.TTFT.Merge(&o.TTFT)
	t.TTFO.Merge(&o.TTFO)
	t.ITL.Merge(&o.ITL)
	t.TPOT.Merge(&o.TPOT)
	t.Latency.Merge(&o.Latency)
	t.Queue.Merge(&o.Queue)
	t.Prefill.Merge(&o.Prefill)
	t.Added.Merge(&o.Added)
	t.Abandoned.Merge(&o.Abandoned)
	t.Good += o.Good
	t.CancelledLate += o.CancelledLate
	t.TTFTLimit = max(t.TTFTLimit, o.TTFTLimit)
	t.TPOTLimit = max(t.TPOTLimit, o.TPOTLimit)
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
		QueueMS:      t.Queue.Dist(),
		PrefillMS:    t.Prefill.Dist(),
		AddedMS:      t.Added.Dist(),
		AbandonedMS:  t.Abandoned.Dist(),

		Errors:           t.Errors.Map(),
		Unrated:          t.Unrated.Map(),
		Unanswered:       t.Unanswered,
		UnansweredWaitMS: ratio(t.UnansweredTime/1e6, float64(t.Unanswered)),
		CachedTokens:     measuredIf(t.CacheReports > 0, t.CachedTokens),
		ReasoningTokens:  positive(t.ReasoningTokens),
		WarmupS:          ratio(float64(t.WarmupWall), 1e9),
		WarmupTokens:     positive(t.WarmupTokens),
		MissedAtMost:     t.Missed,

		PromptTokens:      positive(t.PromptTokens),
		FirstTTFTMS:       ratio(float64(t.FirstTTFT), 1e6),
		FirstPromptTokens: positive(t.FirstPrompt),
		Stalls:            t.Stalls,
		StalledShare:      ratio(t.StallTime, max(t.DecodeTime, t.StallTime)),
		GapByPosition:     t.GapFit.line(false),
		TTFTByPrompt:      t.TTFTFit.line(true),
	}
	// Time without its tokens would make the rate too low. One such request in a hundred is let pass.
	if 100*t.Uncounted <= t.Requests.OK {
		out.OutputTokensPerS = ratio(float64(t.OutputTokens), out.WallS)
	}
	out.DecodeTokensPerS = ratio(float64(t.DecodeTokens), t.DecodeTime/1e9)
	out.TokensPerChunk = ratio(float64(t.ChunkTokens), float64(t.Chunks))
	out.Goodput = t.goodput()
	out.TokenSource = t.tokenSource()
	return out
}

// goodput is nil without limits, or without requests to judge. A cancelled request
// is judged only if it had already missed a limit.
func (t *Tally) goodput() *Goodput {
	judged := t.Requests.OK + t.Requests.Empty + t.Requests.Failed + t.CancelledLate
	hasLimits := t.TTFTLimit > 0 || t.TPOTLimit > 0
	if !hasLimits || judged <= 0 || t.Wall <= 0 {
		return nil
	}
	return &Goodput{
		TTFTLimitMS:  ratio(float64(t.TTFTLimit), 1e6),
		TPOTLimitMS:  ratio(float64(t.TPOTLimit), 1e6),
		Requests:     t.Good,
		Share:        float64(t.Good) / float64(judged),
		RequestsPerS: float64(t.Good) / (float64(t.Wall) / 1e9),
	}
}

func (t *Tally) tokenSource() string {
	switch {
	case t.ByEngine > 0 && t.ByChunks > 0:
		return "mixed"
	case t.ByEngine > 0:
		return "engine"
	case t.OutputTokens > 0:
		return "chunks"
	}
	return ""
}

// positive returns a count, or nil if there is none.
func positive(n int64) *int64 {
	if n <= 0 {
		return nil
	}
	return &n
}

// ratio returns a over b, or nil unless both are above zero.
func ratio(a, b float64) *float64 {
	if a <= 0 || b <= 0 {
		return nil
	}
	r := a / b
	return &r
}
