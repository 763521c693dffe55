package fakestream

import (
	"cmp"
	"fmt"
)

// Ollama is Ollama's own chat API.
var Ollama = Format{
	Name:        "ollama",
	Path:        "/api/chat",
	ContentType: "application/x-ndjson",
	Kinds:       []Kind{Reasoning, Call},
	Conventions: []Convention{NoDetails},
	MaxChoices:  1,
	Encode:      ollamaLines,
}

func ollamaLines(r Reply) []Write {
	line := func(message, rest string) string {
		return fmt.Sprintf(`{"model":%q,"message":{"role":"assistant",%s},%s}`+"\n", Model, message, rest)
	}
	var lines []Write
	for _, d := range r.Deltas {
		message := `"content":` + quote(d.Text)
		switch d.Kind {
		case Reasoning:
			message = `"content":"","thinking":` + quote(d.Text)
		case Call:
			message = `"content":"","tool_calls":[{"function":{"name":"look","arguments":` + cmp.Or(d.Text, "{}") + `}}]`
		default:
		}
		lines = append(lines, Write{d.At, line(message, `"done":false`)})
	}
	usage := fmt.Sprintf(`"done":true,"prompt_eval_count":%d,"eval_count":%d`, r.Prompt, r.Counts().Output)
	return append(lines, Write{r.End(), line(`"content":""`, usage)})
}

// LlamaCpp is llama-server's own API.
var LlamaCpp = Format{
	Name:        "llama.cpp",
	Path:        "/completion",
	ContentType: eventStream,
	Kinds:       []Kind{Textless},
	Conventions: []Convention{Running},
	MaxChoices:  3,
	Encode:      llamaCppEvents,
}

func llamaCppEvents(r Reply) []Write {
	counts := make([]Counts, r.Choices())
	event := func(choice int, text string, stop bool) string {
		return sse(fmt.Sprintf(`{"index":%d,"content":%s,"stop":%t,"tokens_predicted":%d,"tokens_evaluated":%d}`,
			choice, quote(text), stop, counts[choice].Output, r.Prompt))
	}
	var events []Write
	for _, d := range r.Deltas {
		counts[d.Choice].add(d)
		events = append(events, Write{d.At, event(d.Choice, d.Text, false)})
	}
	for choice := range counts {
		events = append(events, Write{r.End(), event(choice, "", true)})
	}
	return events
}

// TGI is Text Generation Inference's own API.
var TGI = Format{
	Name:        "tgi",
	Path:        "/generate_stream",
	ContentType: eventStream,
	Conventions: []Convention{NoDetails},
	MaxChoices:  1,
	Encode:      tgiEvents,
}

func tgiEvents(r Reply) []Write {
	var events []Write
	whole := ""
	for i, d := range r.Deltas {
		whole += d.Text
		end := `"generated_text":null,"details":null`
		if i == len(r.Deltas)-1 {
			end = fmt.Sprintf(`"generated_text":%s,"details":{"finish_reason":"length","generated_tokens":%d,"input_length":%d}`,
				quote(whole), r.Counts().Output, r.Prompt)
		}
		event := fmt.Sprintf(`{"index":%d,"token":{"id":7,"text":%s,"special":false},%s}`, i+1, quote(d.Text), end)
		events = append(events, Write{d.At, sse(event)})
	}
	return events
}

// SGLang is SGLang's own API.
var SGLang = Format{
	Name:        "sglang",
	Path:        "/generate",
	ContentType: eventStream,
	Conventions: []Convention{Running},
	MaxChoices:  1,
	Encode:      sglangEvents,
}

func sglangEvents(r Reply) []Write {
	var events []Write
	var counts Counts
	whole := ""
	for i, d := range r.Deltas {
		whole += d.Text
		counts.add(d)
		finish := "null"
		if i == len(r.Deltas)-1 {
			finish = `{"type":"length","length":9}`
		}
		event := fmt.Sprintf(`{"text":%s,"meta_info":{"id":%q,"finish_reason":%s,"prompt_tokens":%d,`+
			`"completion_tokens":%d,"cached_tokens":%d}}`, quote(whole), ID, finish, r.Prompt, counts.Output, r.Cached)
		events = append(events, Write{d.At, sse(event)})
	}
	return append(events, Write{r.End(), sse("[DONE]")})
}

// Cohere is the second version of Cohere's chat API.
var Cohere = Format{
	Name:        "cohere",
	Path:        "/v2/chat",
	ContentType: eventStream,
	Kinds:       []Kind{Reasoning},
	Conventions: []Convention{NoDetails},
	MaxChoices:  1,
	Encode:      func(r Reply) []Write { return reframe(cohereEvents(r), namedSSE) },
}

func cohereEvents(r Reply) []Write {
	events := []Write{{0, fmt.Sprintf(`{"id":%q,"type":"message-start","delta":{"message":{"role":"assistant"}}}`, ID)}}
	for _, d := range r.Deltas {
		key := "text"
		if d.Kind == Reasoning {
			key = "thinking"
		}
		event := fmt.Sprintf(`{"type":"content-delta","index":0,"delta":{"message":{"content":{%q:%s}}}}`, key, quote(d.Text))
		events = append(events, Write{d.At, event})
	}
	return append(events, Write{r.End(), fmt.Sprintf(`{"type":"message-end","delta":{"finish_reason":"COMPLETE",`+
		`"usage":{"tokens":{"input_tokens":%d,"output_tokens":%d},"cached_tokens":%d}}}`, r.Prompt, r.Counts().Output, r.Cached)})
}
