package tokenstream

// gemini is Google's generateContent API, on the Gemini API and on Vertex AI. It
// streams server-sent events if the query says alt=sse, and else a JSON array.
var gemini = dialect{
	name: "gemini",
	routes: []string{
		"/models/*:streamGenerateContent", "/models/*:generateContent",
		// A tuned model has a path of another form.
		":streamGenerateContent", ":generateContent",
	},
	streamsAs: jsonArray,
	recognises: func(v *values) bool {
		return v.has("candidates.content") || v.has("candidates.finishReason") ||
			v.has("promptFeedback") || v.has("usageMetadata")
	},
	fields: map[string]field{
		"responseId":   replyID,
		"modelVersion": modelName,

		"candidates":              choiceObject,
		"candidates.index":        choiceIndex,
		"candidates.finishReason": finishReason,

		// A prompt that is refused gets no candidates.
		"promptFeedback.blockReason": lastEvent,

		"candidates.content.parts":         partObject,
		"candidates.content.parts.text":    partText,
		"candidates.content.parts.thought": partIsSummary,
		// An image or a sound is counted in tokens too.
		"candidates.content.parts.inlineData.data": answerText,

		"candidates.content.parts.functionCall":             toolObject,
		"candidates.content.parts.functionCall.name":        toolName,
		"candidates.content.parts.functionCall.args":        toolArguments,
		"candidates.content.parts.functionCall.partialArgs": toolArguments,
		"candidates.content.parts.executableCode":           toolArguments,
		"candidates.content.parts.toolCall":                 toolArguments,
		"candidates.content.parts.codeExecutionResult":      toolResult,
		"candidates.content.parts.toolResponse":             toolResult,

		"usageMetadata.promptTokenCount":        promptTokens,
		"usageMetadata.cachedContentTokenCount": cachedTokens,
		"usageMetadata.toolUsePromptTokenCount": toolPromptTokens,
		"usageMetadata.candidatesTokenCount":    outputTokens,
		"usageMetadata.thoughtsTokenCount":      thoughtTokens,
		"usageMetadata.totalTokenCount":         totalTokens,
	},
}
