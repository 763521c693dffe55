package tokenstream

// openAIChat is OpenAI's chat and completions API. Nearly every provider and
// engine serves it, and many add fields of their own.
var openAIChat = dialect{
	name:       "openai-chat",
	routes:     []string{"/completions"},
	recognises: func(v *values) bool { return v.has("choices") },
	fields: map[string]field{
		"choices":               choiceObject,
		"choices.index":         choiceIndex,
		"choices.text":          answerText,
		"choices.finish_reason": finishReason,
		"choices.error":         errorValue,
		"choices.error.type":    errorType,
		"choices.error.code":    errorCode,

		"choices.delta":                  partObject,
		"choices.delta.role":             role,
		"choices.delta.content":          partText,
		"choices.delta.refusal":          answerText,
		"choices.delta.audio.transcript": answerText,

		// The content can also be a list of parts, as it is from Mistral.
		"choices.delta.content.type":          partType,
		"choices.delta.content.text":          partText,
		"choices.delta.content.refusal":       answerText,
		"choices.delta.content.thinking":      reasoningText,
		"choices.delta.content.thinking.text": reasoningText,
		"choices.delta.content.summary.text":  summaryText,

		"choices.delta.reasoning":         reasoningText,
		"choices.delta.reasoning_content": reasoningText,
		"choices.delta.reasoning_text":    reasoningText,
		"choices.delta.thinking":          reasoningText,

		// OpenRouter says here what kind of reasoning it passes on.
		"choices.delta.reasoning_details.text":    reasoningText,
		"choices.delta.reasoning_details.summary": summaryText,
		"choices.delta.reasoning_details.data":    hiddenReasoning,

		// Gemini sends its summaries as content, with this mark.
		"choices.delta.extra_content.google.thought": partIsSummary,

		"choices.delta.tool_calls":                    toolObject,
		"choices.delta.tool_calls.function.name":      toolName,
		"choices.delta.tool_calls.function.arguments": toolArguments,
		"choices.delta.tool_calls.custom.name":        toolName,
		"choices.delta.tool_calls.custom.input":       toolArguments,
		"choices.delta.function_call":                 toolObject,
		"choices.delta.function_call.name":            toolName,
		"choices.delta.function_call.arguments":       toolArguments,

		// Groq reports here on the tools that it runs itself.
		"choices.delta.executed_tools": toolResult,

		// A reply that is not streamed has a message in place of a delta.
		"choices.message":                   messageObject,
		"choices.message.content":           answerText,
		"choices.message.reasoning_content": reasoningText,
		"choices.message.tool_calls":        toolObject,

		"usage.prompt_tokens_details.cached_tokens":        cachedTokens,
		"usage.prompt_tokens_details.cache_write_tokens":   cacheWriteTokens,
		"usage.completion_tokens_details.reasoning_tokens": reasoningTokens,
		"usage.reasoning_tokens":                           reasoningTokens, // SGLang
		"usage.cached_tokens":                              cachedTokens,    // Moonshot and Together
		"usage.prompt_cache_hit_tokens":                    cachedTokens,    // DeepSeek
		"usage.cache_read_input_tokens":                    cachedTokens,    // gateways in front of Anthropic
		"usage.cache_creation_input_tokens":                cacheWriteTokens,

		// Moonshot counts each choice apart.
		"choices.usage.prompt_tokens":                              promptTokens,
		"choices.usage.completion_tokens":                          choiceTokens,
		"choices.usage.total_tokens":                               totalTokens,
		"choices.usage.cached_tokens":                              cachedTokens,
		"choices.usage.prompt_tokens_details.cached_tokens":        cachedTokens,
		"choices.usage.completion_tokens_details.reasoning_tokens": reasoningTokens,

		// Groq and Cerebras give their own times.
		"usage.queue_time":          queueSeconds,
		"usage.completion_time":     decodeSeconds,
		"time_info.queue_time":      queueSeconds,
		"time_info.completion_time": decodeSeconds,

		"x_groq.error":                                            errorValue,
		"x_groq.usage.prompt_tokens":                              promptTokens,
		"x_groq.usage.completion_tokens":                          outputTokens,
		"x_groq.usage.total_tokens":                               totalTokens,
		"x_groq.usage.queue_time":                                 queueSeconds,
		"x_groq.usage.completion_time":                            decodeSeconds,
		"x_groq.usage.prompt_tokens_details.cached_tokens":        cachedTokens,
		"x_groq.usage.completion_tokens_details.reasoning_tokens": reasoningTokens,
	},
}
