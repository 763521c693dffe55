package tokenstream

// tgi is the own API of Hugging Face's Text Generation Inference. Each event
// holds one token, and the last one repeats the whole text.
var tgi = dialect{
	name:       "tgi",
	routes:     []string{"/generate_stream"},
	recognises: func(v *values) bool { return v.has("token.text") && v.has("token.special") },
	fields: map[string]field{
		"token.text":               answerText,
		"token.special":            marker,
		"generated_text":           lastEvent,
		"details.finish_reason":    finishReason,
		"details.input_length":     promptTokens,
		"details.generated_tokens": outputTokens,
	},
}
