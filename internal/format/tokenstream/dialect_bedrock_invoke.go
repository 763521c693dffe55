package tokenstream

// bedrockInvoke is Amazon Bedrock's InvokeModel API, in which each model keeps
// its maker's format. Anthropic's, OpenAI's and Nova's are read by their own
// dialects. This one reads the rest.
var bedrockInvoke = dialect{
	name:   "bedrock-invoke",
	routes: []string{"/model/*/invoke-with-response-stream", "/model/*/invoke"},
	recognises: func(v *values) bool {
		return (v.has("generation") && v.has("generation_token_count")) ||
			v.has("outputText") || v.has("results.outputText") || v.has("outputs.text")
	},
	fields: map[string]field{
		// Meta's Llama.
		"generation":             answerText,
		"stop_reason":            finishReason,
		"prompt_token_count":     promptTokens,
		"generation_token_count": outputTokens,

		// Amazon's Titan, streamed and not.
		"outputText":                answerText,
		"completionReason":          finishReason,
		"totalOutputTextTokenCount": outputTokens,
		"results.outputText":        answerText,
		"results.tokenCount":        outputTokens,

		// Mistral.
		"outputs.text":        answerText,
		"outputs.stop_reason": finishReason,

		"amazon-bedrock-invocationMetrics": lastEvent,
	},
}
