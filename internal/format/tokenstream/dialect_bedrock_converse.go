package tokenstream

// bedrockConverse is Amazon Bedrock's Converse API. The first key of each path
// in a stream is the event's type, which comes in the header of its frame.
// Amazon's Nova models send the same events through InvokeModel.
var bedrockConverse = dialect{
	name:   "bedrock-converse",
	routes: []string{"/model/*/converse-stream", "/model/*/converse"},
	recognises: func(v *values) bool {
		return v.has("messageStart") || v.has("contentBlockStart") || v.has("contentBlockDelta") ||
			v.has("messageStop") || (v.has("output.message") && v.has("stopReason"))
	},
	fields: map[string]field{
		"messageStart.role": role,

		"contentBlockStart.start.toolUse.name": toolName,
		"contentBlockStart.start.toolResult":   toolResult,

		"contentBlockDelta.delta.text":                             answerText,
		"contentBlockDelta.delta.toolUse.input":                    toolArguments,
		"contentBlockDelta.delta.reasoningContent.text":            reasoningText,
		"contentBlockDelta.delta.reasoningContent.redactedContent": hiddenReasoning,
		"contentBlockDelta.delta.reasoningContent.signature":       hiddenReasoning,

		"messageStop.stopReason": finishReason,

		"metadata.usage":                           lastEvent,
		"metadata.usage.inputTokens":               uncachedTokens,
		"metadata.usage.outputTokens":              outputTokens,
		"metadata.usage.cacheReadInputTokens":      cachedTokens,
		"metadata.usage.cacheWriteInputTokens":     cacheWriteTokens,
		"metadata.usage.cacheReadInputTokenCount":  cachedTokens,
		"metadata.usage.cacheWriteInputTokenCount": cacheWriteTokens,

		// A reply that is not streamed.
		"output.message.content.text":     answerText,
		"stopReason":                      finishReason,
		"usage.inputTokens":               uncachedTokens,
		"usage.outputTokens":              outputTokens,
		"usage.cacheReadInputTokens":      cachedTokens,
		"usage.cacheWriteInputTokens":     cacheWriteTokens,
		"usage.cacheReadInputTokenCount":  cachedTokens,
		"usage.cacheWriteInputTokenCount": cacheWriteTokens,
	},
	maySummarise: true,
}
