package tokenstream

import "bytes"

// anthropic is Anthropic's Messages API, which Vertex AI and Bedrock serve too.
var anthropic = dialect{
	name: "anthropic",
	// "messages" is a common word, so it counts only where the API puts it.
	routes:     []string{"/v1/messages", "/openai/messages", "/models/*:streamRawPredict", "/models/*:rawPredict"},
	recognises: recognisesAnthropic,
	fields: map[string]field{
		"message.id":    replyID,
		"message.model": modelName,

		// The count of output in the first event is a placeholder, so it is not here.
		"message.usage.input_tokens":                uncachedTokens,
		"message.usage.cache_read_input_tokens":     cachedTokens,
		"message.usage.cache_creation_input_tokens": cacheWriteTokens,

		"content_block.type":     itemType,
		"content_block.text":     answerText,
		"content_block.thinking": reasoningText,
		// A call without arguments sends nothing but this name.
		"content_block.name": toolName,

		"delta.text":         answerText,
		"delta.thinking":     reasoningText,
		"delta.partial_json": toolArguments,
		"delta.stop_reason":  finishReason,

		"usage.input_tokens":                          uncachedTokens,
		"usage.cache_read_input_tokens":               cachedTokens,
		"usage.cache_creation_input_tokens":           cacheWriteTokens,
		"usage.output_tokens_details.thinking_tokens": reasoningTokens,

		// A reply that is not streamed is the message itself.
		"content.text": answerText,
	},
	adjust:       adjustAnthropic,
	maySummarise: true,
}

func recognisesAnthropic(v *values) bool {
	switch v.name("type") {
	case "message_start":
		return v.has("message.usage") || v.has("message.model")
	case "message":
		return v.has("usage")
	case "content_block_start", "content_block_delta", "message_delta", "message_stop":
		return true
	default:
		return false
	}
}

func adjustAnthropic(e *event) {
	e.last = string(e.kind) == "message_stop"
	e.current.opens = string(e.kind) == "content_block_start"
	// The text of a block of thinking can be left out.
	e.hidesReasoning = bytes.HasSuffix(e.item, []byte("thinking"))
	e.ranTool = bytes.HasSuffix(e.item, []byte("tool_result"))
}
