package tokenstream

import (
	"bytes"
	"strings"
)

// openAIResponses is OpenAI's Responses API. All of its text comes under the
// key "delta", and the event's type says what the text is part of.
var openAIResponses = dialect{
	name: "openai-responses",
	// "responses" is a common word, so it counts only where the API puts it.
	routes: []string{"/v1/responses", "/openai/responses"},
	recognises: func(v *values) bool {
		return strings.HasPrefix(v.name("type"), "response.") || v.name("object") == "response"
	},
	fields: map[string]field{
		"delta":     answerText,
		"item.type": itemType,
		"item.name": toolName,

		"response.id":         replyID,
		"response.model":      modelName,
		"response.error":      errorValue,
		"response.error.type": errorType,
		"response.error.code": errorCode,

		"response.usage.input_tokens":                           promptTokens,
		"response.usage.output_tokens":                          outputTokens,
		"response.usage.total_tokens":                           totalTokens,
		"response.usage.input_tokens_details.cached_tokens":     cachedTokens,
		"response.usage.output_tokens_details.reasoning_tokens": reasoningTokens,

		// A reply that is not streamed is the response itself.
		"object":              itemType,
		"output.content.text": answerText,
		"usage.input_tokens_details.cached_tokens":     cachedTokens,
		"usage.output_tokens_details.reasoning_tokens": reasoningTokens,
	},
	adjust: adjustResponses,
}

func adjustResponses(e *event) {
	d := &e.current
	switch string(e.kind) {
	case "", "response.output_text.delta", "response.refusal.delta", "response.audio.transcript.delta":
	case "response.reasoning_text.delta", "response.reasoning.delta":
		d.moveAnswerTo(reasoning)
	case "response.reasoning_summary_text.delta", "response.reasoning_summary.delta":
		d.moveAnswerTo(summary)
	case "response.output_item.added":
		e.hidesReasoning = string(e.item) == "reasoning"
	case "response.completed", "response.incomplete":
		e.last = true
	case "response.failed":
		e.failed = true
	case "response.shell_call_output_content.delta":
		// This is a program's output, not the model's.
		*d = delta{}
	default:
		if bytes.HasSuffix(e.kind, []byte(".delta")) {
			d.moveAnswerTo(tool)
			return
		}
		// Other events repeat what has been sent, or tell how a tool is getting on.
		*d = delta{}
		e.ranTool = bytes.HasSuffix(e.kind, []byte("_call.in_progress"))
	}
}
