package tokenstream

import "bytes"

// cohere is the second version of Cohere's chat API.
var cohere = dialect{
	name: "cohere",
	// Its route, /v2/chat, is too common a path to count before a token is seen.
	recognises: func(v *values) bool {
		return v.has("delta.message") || (v.name("type") == "message-end" && v.has("delta.finish_reason"))
	},
	fields: map[string]field{
		"delta.message.content.text":                  answerText,
		"delta.message.content.thinking":              reasoningText,
		"delta.message.tool_plan":                     reasoningText,
		"delta.message.tool_calls.function.name":      toolName,
		"delta.message.tool_calls.function.arguments": toolArguments,

		"delta.finish_reason":              finishReason,
		"delta.error":                      errorValue,
		"delta.usage.tokens.input_tokens":  promptTokens,
		"delta.usage.tokens.output_tokens": outputTokens,
		"delta.usage.cached_tokens":        cachedTokens,
	},
	adjust: func(e *event) {
		e.current.opens = bytes.HasSuffix(e.kind, []byte("-start"))
		e.last = string(e.kind) == "message-end"
	},
}
