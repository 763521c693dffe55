package profile

// A Request is one that has ended.
type Request struct {
	Start int64 `json:"start"`
	// First and Last are when its first and last chunks came, if Chunks is not 0.
	First  int64 `json:"first,omitzero"`
	Last   int64 `json:"last,omitzero"`
	End    int64 `json:"end"`
	Chunks int64 `json:"chunks,omitzero"`
	// TPOT is 0 if there is none.
	TPOT int64 `json:"tpot,omitzero"`
	// PromptTokens is 0 if it was not given.
	PromptTokens int64 `json:"prompt_tokens,omitzero"`
	OutputTokens int64 `json:"output_tokens,omitzero"`
	// Outcome is its key in [Requests]: "ok", "failed", "cancelled", "empty" or "warmup".
	Outcome string `json:"outcome"`
	Label   string `json:"label,omitempty"`
	// Upstream marks a gateway's call on behalf of another request.
	Upstream bool `json:"upstream,omitzero"`
}
