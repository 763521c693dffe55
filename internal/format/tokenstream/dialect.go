package tokenstream

import "strings"

// dialects lists the APIs that this package reads. A reply is of the first one
// that recognises one of its events, whatever route it came on.
var dialects = []*dialect{
	&openAIChat,
	&openAIResponses,
	&anthropic,
	&gemini,
	&bedrockConverse,
	&bedrockInvoke,
	&cohere,
	&ollama,
	&llamaCpp,
	&tgi,
	&sglang,
}

// A dialect describes one API.
type dialect struct {
	name string

	// routes are the ends of the paths to which a POST asks for tokens. A "*"
	// stands for the model's name.
	routes []string

	// streamsAs is the framing in which the API streams bare JSON values, if it
	// does. Server-sent events and Amazon's event stream need no mention, since
	// they are streams in any dialect.
	streamsAs framing

	// recognises reports whether an event is of this dialect. It can ask about
	// any path that is in some dialect's fields.
	recognises func(*values) bool

	// fields says what lies at each path, beyond sharedFields. A path is keys
	// joined by dots. An array's elements are at the path of the array.
	fields map[string]field

	// adjust, if set, corrects an event whose meaning depends on its type.
	adjust func(*event)

	// maySummarise means that text which is sent as reasoning can be a summary,
	// and that nothing in the stream says so.
	maySummarise bool

	// fieldAt gives the field of each node, by the node's number.
	fieldAt []field
}

// unknownDialect reads the events that no dialect recognises, such as errors
// and embeddings.
var unknownDialect = dialect{name: "unknown"}

// sharedFields hold in every dialect that does not say otherwise.
var sharedFields = map[string]field{
	"type":  eventType,
	"id":    replyID,
	"model": modelName,

	"error":        errorValue,
	"error.type":   errorType,
	"error.status": errorType,
	"error.code":   errorCode,
	"error_type":   errorType,
	"code":         errorCode,

	"usage":                   marker,
	"usage.prompt_tokens":     promptTokens,
	"usage.input_tokens":      promptTokens,
	"usage.completion_tokens": outputTokens,
	"usage.output_tokens":     outputTokens,
	"usage.total_tokens":      totalTokens,

	// Embeddings from Ollama, and from Titan on Bedrock.
	"prompt_eval_count":   promptTokens,
	"inputTextTokenCount": promptTokens,

	// llama.cpp adds these to a reply in any of its dialects.
	"timings.prompt_n":     uncachedTokens,
	"timings.cache_n":      cachedTokens,
	"timings.predicted_n":  outputTokens,
	"timings.predicted_ms": decodeMillis,
	"prompt_progress":      promptProgress,

	// Bedrock adds these to the last event of any model's own stream.
	"amazon-bedrock-invocationMetrics.inputTokenCount":           billedPrompt,
	"amazon-bedrock-invocationMetrics.outputTokenCount":          billedOutput,
	"amazon-bedrock-invocationMetrics.cacheReadInputTokenCount":  cachedTokens,
	"amazon-bedrock-invocationMetrics.cacheWriteInputTokenCount": cacheWriteTokens,
}

// dialectOf returns the dialect that recognises an event, or nil.
func dialectOf(found *values) *dialect {
	for _, d := range dialects {
		if d.recognises(found) {
			return d
		}
	}
	return nil
}

// looksLikeInference reports whether an event that no dialect recognises has
// keys that token streams have, and that other streams seldom do.
func looksLikeInference(found *values) bool {
	for _, path := range []string{"model", "usage", "delta", "token", "generated_text"} {
		if found.has(path) {
			return true
		}
	}
	return strings.HasSuffix(found.name("type"), "delta")
}
