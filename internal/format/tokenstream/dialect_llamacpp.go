package tokenstream

// llamaCpp is llama-server's own API. Each event holds one choice, and a
// running count of that choice's tokens.
var llamaCpp = dialect{
	name:       "llama.cpp",
	routes:     []string{"/completion", "/infill"},
	recognises: func(v *values) bool { return v.has("stop") && v.has("content") },
	fields: map[string]field{
		"index":            choiceIndex,
		"content":          answerText,
		"stop":             finishReason,
		"tokens_evaluated": promptTokens,
		"tokens_predicted": choiceTokens,
	},
	adjust: func(e *event) { e.lastOfChoice = e.current.finishes },
}
