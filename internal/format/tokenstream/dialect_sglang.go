package tokenstream

// sglang is SGLang's own API. Each event repeats all the text so far, so only
// its running count tells how many tokens are new.
var sglang = dialect{
	name: "sglang",
	// Its route, /generate, is too common a path to count before a token is seen.
	recognises: func(v *values) bool { return v.has("meta_info.completion_tokens") },
	fields: map[string]field{
		"index":                        choiceIndex,
		"text":                         answerText,
		"meta_info.id":                 replyID,
		"meta_info.finish_reason.type": finishReason,
		"meta_info.prompt_tokens":      promptTokens,
		"meta_info.cached_tokens":      cachedTokens,
		"meta_info.completion_tokens":  outputTokens,
	},
}
