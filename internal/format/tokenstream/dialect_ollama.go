package tokenstream

// ollama is Ollama's own API, for chat and for plain generation.
var ollama = dialect{
	name:      "ollama",
	routes:    []string{"/api/chat", "/api/generate"},
	streamsAs: jsonLines,
	recognises: func(v *values) bool {
		return v.has("done") && v.has("model") && (v.has("message") || v.has("response"))
	},
	fields: map[string]field{
		"response": answerText,
		"thinking": reasoningText,

		"message.content":                       answerText,
		"message.thinking":                      reasoningText,
		"message.tool_calls":                    toolObject,
		"message.tool_calls.function.name":      toolName,
		"message.tool_calls.function.arguments": toolArguments,

		"done":          lastEvent,
		"eval_count":    outputTokens,
		"eval_duration": decodeNanos,
	},
}
