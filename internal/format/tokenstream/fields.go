package tokenstream

// A field is a place in an event's JSON that matters. The elements of an array
// are in the same place as the array.
type field uint8

const (
	ignored field = iota
	root

	// Objects.
	choices
	choiceDelta
	message  // Ollama's, or Anthropic's at its start
	response // an object in the Responses API, and the text in Ollama's
	delta    // an object in Anthropic's API, and the text in the Responses API
	usage
	timings
	failure

	// Text, of which only its presence matters.
	answer
	thought
	content // llama.cpp's own; other APIs use the name for other things
	finishReason
	toolCalls

	// Short values.
	kind
	model
	failureKind
	done
	stop

	// Counts.
	promptTokens
	inputTokens // Anthropic's leave out the cached ones
	outputTokens
	totalTokens
	cacheRead
	cacheWritten
	timedPrompt
	timedCache
	numFields
)

// child returns the place of a key's value.
func (f field) child(key []byte) field {
	switch f {
	case root:
		return rootField(key)
	case choices:
		switch string(key) {
		case "delta":
			return choiceDelta
		case "text":
			return answer
		case "finish_reason":
			return finishReason
		}
	case choiceDelta, message, delta:
		return partField(key)
	case response:
		switch string(key) {
		case "usage", "model", "error":
			return rootField(key)
		}
	case usage, timings:
		return countField(key)
	case failure:
		if string(key) == "type" || string(key) == "code" {
			return failureKind
		}
	default:
	}
	return ignored
}

func rootField(key []byte) field {
	switch string(key) {
	case "choices":
		return choices
	case "message":
		return message
	case "response":
		return response
	case "delta":
		return delta
	case "usage":
		return usage
	case "timings":
		return timings
	case "error":
		return failure
	case "content":
		return content
	case "thinking":
		return thought
	case "type":
		return kind
	case "model":
		return model
	case "done":
		return done
	case "stop":
		return stop
	case "prompt_eval_count", "tokens_evaluated":
		return promptTokens
	case "eval_count", "tokens_predicted":
		return outputTokens
	}
	return ignored
}

func partField(key []byte) field {
	switch string(key) {
	case "content", "text", "refusal":
		return answer
	case "reasoning", "reasoning_content", "thinking", "partial_json":
		return thought
	case "tool_calls", "function_call":
		return toolCalls
	case "stop_reason":
		return finishReason
	case "usage":
		return usage
	case "model":
		return model
	}
	return ignored
}

func countField(key []byte) field {
	switch string(key) {
	case "prompt_tokens":
		return promptTokens
	case "input_tokens":
		return inputTokens
	case "completion_tokens", "output_tokens", "predicted_n":
		return outputTokens
	case "total_tokens":
		return totalTokens
	case "cache_read_input_tokens":
		return cacheRead
	case "cache_creation_input_tokens":
		return cacheWritten
	case "prompt_n":
		return timedPrompt
	case "cache_n":
		return timedCache
	}
	return ignored
}
