package tokenstream

import (
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
)

// samples has replies in each dialect. Their shapes are those of the providers'
// recorded replies and SDKs. Each must end as a success.
var samples = []struct {
	name    string
	dialect *dialect
	events  []string
	tokens  string
	counts  counts
}{
	{
		name: "chat with reasoning under each of its keys", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"delta":{"role":"assistant","content":"","tool_calls":[]}}],"error":null}`,
			`{"choices":[{"delta":{"reasoning":"a"}}]}`,
			`{"choices":[{"delta":{"reasoning_content":"a","content":null}}]}`,
			`{"choices":[{"delta":{"content":"","reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}`,
			`{"choices":[{"delta":{"refusal":"a"},"finish_reason":"stop"}]}`,
			finalUsage(`"prompt_tokens":9,"completion_tokens":4,"total_tokens":13,` +
				`"prompt_tokens_details":{"cached_tokens":6},"completion_tokens_details":{"reasoning_tokens":3}`),
		},
		tokens: "r1 r1 r1 a1", counts: counts{9, 6, 4, 3},
	},
	{
		name: "chat with content as a list of parts", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]}}]}`,
			`{"choices":[{"delta":{"content":[{"text":"a","type":"reasoning"}]}}]}`,
			`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[]}]}}]}`,
			`{"choices":[{"delta":{"content":[{"type":"text","text":"a"}]},"finish_reason":"stop"}]}`,
		},
		tokens: "r1 r1 a1",
	},
	{
		name: "chat with tool calls", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"delta":{"tool_calls":[{"index":3,"function":{"name":"f","arguments":""}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":3,"function":{"arguments":"{}"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":4}]},"finish_reason":"tool_calls"}]}`,
		},
		tokens: "t1? t1 t1",
	},
	{
		name: "Gemini's chat route", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"delta":{"content":"Plan","extra_content":{"google":{"thought":true}}}}]}`,
			`{"choices":[{"delta":{"content":"a b"}}],"usage":{"prompt_tokens":5,"completion_tokens":2,"total_tokens":47}}`,
			`{"choices":[{"delta":{"content":" c d e"},"finish_reason":"stop"}],` +
				`"usage":{"prompt_tokens":5,"completion_tokens":5,"total_tokens":50}}`,
		},
		tokens: "r1 a2! a3!", counts: counts{5, 0, 45, 40},
	},
	{
		name: "Groq's usage", dialect: &openAIChat,
		events: []string{
			content("a"),
			`{"choices":[{"delta":{},"finish_reason":"stop"}],"x_groq":{"usage":{"prompt_tokens":21,"completion_tokens":2}}}`,
		},
		tokens: "a1", counts: counts{21, 0, 2, 0},
	},
	{
		name: "completions with two choices in an event, each with its usage", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"text":"a","index":0},{"text":"b","index":1}]}`,
			`{"choices":[{"index":0,"finish_reason":"stop","usage":{"prompt_tokens":4,"completion_tokens":20}},` +
				`{"index":1,"finish_reason":"stop","usage":{"prompt_tokens":4,"completion_tokens":30}}]}`,
		},
		tokens: "a1 a1@1", counts: counts{4, 0, 50, 0},
	},
	{
		name: "llama-server's chat, with a usage after each choice", dialect: &openAIChat,
		events: []string{
			`{"choices":[{"index":0,"delta":{"content":"a"},"finish_reason":"length"}]}`,
			finalUsage(`"prompt_tokens":4,"completion_tokens":12,"total_tokens":16`),
			`{"choices":[{"index":1,"delta":{"content":"a"},"finish_reason":"length"}]}`,
			finalUsage(`"prompt_tokens":4,"completion_tokens":9,"total_tokens":13`),
		},
		tokens: "a1 a1@1", counts: counts{4, 0, 21, 0},
	},
	{
		name: "responses", dialect: &openAIResponses,
		events: []string{
			`{"type":"response.created","response":{"error":null,"usage":null}}`,
			`{"type":"response.output_item.added","item":{"type":"reasoning"}}`,
			`{"delta":"a","type":"response.reasoning_summary_text.delta"}`,
			`{"type":"response.reasoning_text.delta","delta":"a"}`,
			`{"type":"response.output_text.delta","delta":"a"}`,
			`{"type":"response.output_text.done","text":"a"}`,
			`{"type":"response.output_item.added","item":{"type":"function_call","name":"f"}}`,
			`{"type":"response.function_call_arguments.delta","delta":"{}"}`,
			`{"type":"response.output_item.done","item":{"type":"function_call","name":"f"}}`,
			`{"type":"response.shell_call_output_content.delta","delta":"total 0"}`,
			`{"type":"response.incomplete","response":{"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":6},` +
				`"output_tokens":80,"output_tokens_details":{"reasoning_tokens":64},"total_tokens":89}}}`,
		},
		tokens: "r1 r1 a1 t1? t1", counts: counts{9, 6, 80, 64},
	},
	{
		name: "Anthropic, ending in a call without arguments", dialect: &anthropic,
		events: []string{
			`{"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":5,` +
				`"cache_creation_input_tokens":10,"output_tokens":7}}}`,
			`{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"a"}}`,
			`{"type":"content_block_delta","delta":{"type":"signature_delta","signature":"abc"}}`,
			`{"type":"ping"}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"a"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","name":"f","input":{}}}`,
			`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":""}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},` +
				`"usage":{"input_tokens":0,"output_tokens":48,"output_tokens_details":{"thinking_tokens":9}}}`,
			`{"type":"message_stop"}`,
		},
		tokens: "r1 a1 t1?", counts: counts{17, 5, 48, 9},
	},
	{
		name: "Gemini, with thoughts and a tool's prompt", dialect: &gemini,
		events: []string{
			`{"candidates":[{"content":{"parts":[{"text":"Plan","thought":true}]}}],` +
				`"usageMetadata":{"promptTokenCount":34,"totalTokenCount":102,"thoughtsTokenCount":68}}`,
			`{"candidates":[{"content":{"parts":[{"text":"a b"}]}}],` +
				`"usageMetadata":{"promptTokenCount":34,"candidatesTokenCount":23,"totalTokenCount":157,"thoughtsTokenCount":100}}`,
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":{"a":1}}}]},"finishReason":1}],` +
				`"usageMetadata":{"promptTokenCount":34,"cachedContentTokenCount":30,"toolUsePromptTokenCount":6,` +
				`"candidatesTokenCount":40,"totalTokenCount":180,"thoughtsTokenCount":100}}`,
		},
		tokens: "r1 a23! t17!", counts: counts{40, 30, 140, 100},
	},
	{
		name: "Gemini, refusing a prompt", dialect: &gemini,
		events: []string{`{"promptFeedback":{"blockReason":"SAFETY"}}`},
	},
	{
		name: "Converse", dialect: &bedrockConverse,
		events: []string{
			`{"messageStart":{"role":"assistant"}}`,
			`{"contentBlockDelta":{"delta":{"reasoningContent":{"text":"a"}}}}`,
			`{"contentBlockDelta":{"delta":{"text":"a"},"contentBlockIndex":1}}`,
			`{"contentBlockStart":{"start":{"toolUse":{"name":"f"}}}}`,
			`{"contentBlockDelta":{"delta":{"toolUse":{"input":"{}"}}}}`,
			`{"messageStop":{"stopReason":"tool_use"}}`,
			`{"metadata":{"usage":{"inputTokens":3,"cacheReadInputTokens":10,"cacheWriteInputTokens":2,"outputTokens":30,"totalTokens":45}}}`,
		},
		tokens: "r1 a1 t1? t1", counts: counts{15, 10, 30, 0},
	},
	{
		name: "Llama on Bedrock", dialect: &bedrockInvoke,
		events: []string{
			`{"generation":"a","prompt_token_count":10,"generation_token_count":1,"stop_reason":null}`,
			`{"generation":" b c","prompt_token_count":null,"generation_token_count":3,"stop_reason":"stop"}`,
		},
		tokens: "a1! a2!", counts: counts{10, 0, 3, 0},
	},
	{
		name: "Mistral on Bedrock", dialect: &bedrockInvoke,
		events: []string{
			`{"outputs":[{"text":"a","stop_reason":null}]}`,
			`{"outputs":[{"text":"b"}],"amazon-bedrock-invocationMetrics":{"inputTokenCount":7,"outputTokenCount":2}}`,
		},
		tokens: "a1 a1", counts: counts{7, 0, 2, 0},
	},
	{
		name: "Cohere", dialect: &cohere,
		events: []string{
			`{"type":"message-start","delta":{"message":{"content":[],"tool_plan":""}}}`,
			`{"type":"content-delta","delta":{"message":{"content":{"thinking":"a"}}}}`,
			`{"type":"content-delta","index":1,"delta":{"message":{"content":{"text":"a"}}}}`,
			`{"type":"message-end","delta":{"usage":{"billed_units":{"input_tokens":8},` +
				`"tokens":{"input_tokens":90,"output_tokens":3},"cached_tokens":80}}}`,
		},
		tokens: "r1 a1", counts: counts{90, 80, 3, 0},
	},
	{
		name: "Ollama", dialect: &ollama,
		events: []string{
			`{"model":"m","message":{"content":"","thinking":"a"},"done":false}`,
			`{"model":"m","message":{"content":"a"},"done":false}`,
			`{"model":"m","message":{"content":"","tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}]},"done":false}`,
			`{"model":"m","message":{"content":""},"done":true,"prompt_eval_count":55,"eval_count":20}`,
		},
		tokens: "r1 a1 t1?", counts: counts{55, 0, 20, 0},
	},
	{
		name: "llama.cpp, with a token that is part of a character", dialect: &llamaCpp,
		events: []string{
			`{"content":"","stop":false,"tokens_predicted":8,"prompt_progress":{"total":4}}`,
			`{"content":"","stop":false,"tokens_predicted":1,"tokens_evaluated":4}`,
			`{"content":"é","stop":false,"tokens_predicted":2,"tokens_evaluated":4}`,
			`{"content":"","stop":true,"tokens_predicted":2,"tokens_evaluated":4,"timings":{"cache_n":3,"prompt_n":1}}`,
		},
		tokens: "t1! a1!", counts: counts{4, 3, 2, 0},
	},
	{
		name: "TGI", dialect: &tgi,
		events: []string{
			`{"index":1,"token":{"text":"a","special":false},"generated_text":null,"details":null}`,
			`{"index":2,"token":{"text":"</s>","special":true},"generated_text":"a","details":{"generated_tokens":2,"input_length":6}}`,
		},
		tokens: "a1 a1", counts: counts{6, 0, 2, 0},
	},
	{
		name: "SGLang", dialect: &sglang,
		events: []string{
			`{"text":"a","meta_info":{"finish_reason":null,"prompt_tokens":6,"completion_tokens":1,"cached_tokens":2}}`,
			`{"text":"a b c","meta_info":{"finish_reason":{"type":"length"},"prompt_tokens":6,"completion_tokens":3}}`,
		},
		tokens: "a1! a2!", counts: counts{6, 2, 3, 0},
	},
}

func TestDialects(t *testing.T) {
	var sampled []*dialect
	for _, s := range samples {
		sampled = append(sampled, s.dialect)
		t.Run(s.name, func(t *testing.T) {
			r := parseEvents(s.events...)
			if r.dialect != s.dialect {
				t.Fatalf("it was not recognised as %s", s.dialect.name)
			}
			equal(t, "tokens", r.tokens(), s.tokens)
			equal(t, "counts", r.counts(), s.counts)
			equal(t, "failure", r.failure(End{}), "")
			equal(t, "malformed events", r.Skipped, 0)
		})
	}
	for _, d := range dialects {
		if !slices.Contains(sampled, d) {
			t.Errorf("%s has no sample", d.name)
		}
	}
}

func TestRepliesThatAreNotStreamed(t *testing.T) {
	cases := map[string]struct {
		body string
		want counts
	}{
		"chat": {
			`{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":3,"completion_tokens":2}}`, counts{3, 0, 2, 0},
		},
		"responses": {
			`{"object":"response","usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":6},"output_tokens":2}}`,
			counts{9, 6, 2, 0},
		},
		"Anthropic": {
			`{"type":"message","usage":{"input_tokens":3,"cache_read_input_tokens":6,"output_tokens":2}}`, counts{9, 6, 2, 0},
		},
		"Gemini": {
			`{"candidates":[{"content":{}}],"usageMetadata":{"promptTokenCount":3,"candidatesTokenCount":2,"thoughtsTokenCount":5}}`,
			counts{3, 0, 7, 5},
		},
		"Converse": {
			`{"output":{"message":{}},"stopReason":"end_turn","usage":{"inputTokens":3,"outputTokens":2}}`, counts{3, 0, 2, 0},
		},
		"Ollama, over several lines": {
			"{\n \"model\": \"m\", \"response\": \"a b\", \"done\": true,\n \"eval_count\": 2\n}", counts{0, 0, 2, 0},
		},
		"a list of llama.cpp's": {`[{"content":"a","stop":true,"tokens_predicted":2}]`, counts{0, 0, 2, 0}},
		"an embedding":          {`{"data":[{"embedding":[0.1,-2e-3]}],"usage":{"total_tokens":6}}`, counts{6, 0, 0, 0}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := parse(c.body)
			equal(t, "counts", r.counts(), c.want)
			equal(t, "tokens", r.tokens(), "")
			equal(t, "streamed", r.Streamed(), false)
			equal(t, "over", r.Over(), true)
			equal(t, "unread", r.Facts().Unread, false)
		})
	}
	equal(t, "text without a count is unread", parse(`{"choices":[{"message":{"content":"a"}}]}`).Facts().Unread, true)
}

func TestEnginesOwnTimes(t *testing.T) {
	ms := time.Millisecond
	cases := map[string]reply.Facts{
		`{"choices":[],"timings":{"predicted_n":8,"predicted_ms":43.75}}`:                      {DecodeTime: 43750 * time.Microsecond, DecodeTokens: 7},
		`{"model":"m","response":"","done":true,"eval_count":8,"eval_duration":125000000}`:     {DecodeTime: 125 * ms, DecodeTokens: 7},
		finalUsage(`"completion_tokens":8,"completion_time":0.5,"queue_time":6.25e-2`):         {DecodeTime: 500 * ms, DecodeTokens: 7, QueueTime: 62500 * time.Microsecond},
		finalUsage(`"completion_tokens":1,"completion_time":0.5`):                              {},
		finalUsage(`"completion_tokens":8,"completion_time":1e300,"queue_time":-1`):            {},
		`{"choices":[{"index":0},{"index":1}],"timings":{"predicted_n":8,"predicted_ms":125}}`: {},
	}
	for event, want := range cases {
		f := parseEvents(event).Facts()
		equal(t, event, reply.Facts{DecodeTime: f.DecodeTime, DecodeTokens: f.DecodeTokens, QueueTime: f.QueueTime}, want)
	}
}

func TestRoutes(t *testing.T) {
	const arn = "arn:aws:bedrock:us-east-1:1:inference-profile/us.model:0"
	cases := map[string]Route{
		"/v1/chat/completions/":                                {Purpose: Generation},
		"/openai/deployments/d/completions":                    {Purpose: Generation},
		"/proxy/v1/messages":                                   {Purpose: Generation},
		"/api/generate":                                        {Purpose: Generation},
		"/v1beta/models/g:streamGenerateContent":               {Generation, "g"},
		"/v1/projects/p/endpoints/7:generateContent":           {Purpose: Generation},
		"/v1/publishers/anthropic/models/c@1:streamRawPredict": {Generation, "c@1"},
		"/model/" + arn + "/converse-stream":                   {Generation, arn},
		"/model/amazon.titan-embed-text-v2:0/invoke":           {Embedding, "amazon.titan-embed-text-v2:0"},
		"/model/cohere.rerank-v3-5:0/invoke":                   {Rerank, "cohere.rerank-v3-5:0"},
		"/v1beta/models/e:batchEmbedContents":                  {Embedding, "e"},
		"/v1/embeddings":                                       {Purpose: Embedding},
		"/rerank":                                              {Purpose: Rerank},
		"/v1/models/count-tokens:rawPredict":                   {},
		"/v1/messages/count_tokens":                            {},
		"/rooms/7/messages":                                    {},
		"/lambda/invoke":                                       {},
		"/v1/models":                                           {},
	}
	for path, want := range cases {
		equal(t, path, RouteOf(path), want)
	}
}

func TestStreamsOfNoDialect(t *testing.T) {
	cases := map[string]bool{
		`{"model":"m","piece":"a"}`:                             true,
		`{"event_type":"step.delta","delta":{"text":"a"}}`:      true,
		`{"type":"message-end"}`:                                false,
		`{"type":"transcript.text.delta"}`:                      true,
		`{"type":"story","content":"x","message":{"text":"y"}}`: false,
		`{"jsonrpc":"2.0","id":1,"result":{}}`:                  false,
	}
	for event, isSuspect := range cases {
		r := parseEvents(event)
		equal(t, event+" is known", r.Known(), false)
		equal(t, event+" is suspect", r.Suspect(), isSuspect)
	}
	equal(t, "suspect, then known", parseEvents(`{"model":"m"}`, content("a")).Suspect(), false)
}
