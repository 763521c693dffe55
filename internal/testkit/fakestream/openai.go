package fakestream

import "fmt"

// Chat is OpenAI's chat completions, with the additions of those who copy it.
var Chat = Format{
	Name:        "chat",
	Path:        "/v1/chat/completions",
	ContentType: eventStream,
	Kinds:       []Kind{Reasoning, Summary, Call, Arguments, Textless},
	Conventions: []Convention{Final, NoUsage, Running, NoDetails, Additive, TotalOnly, InChoice},
	MaxChoices:  4,
	Encode:      func(r Reply) []Write { return reframe(chatEvents(r), sse) },
}

func chatEvents(r Reply) []Write {
	chunk := func(choices, more string) string {
		return fmt.Sprintf(`{"id":%q,"object":"chat.completion.chunk","model":%q,"choices":[%s]%s}`, ID, Model, choices, more)
	}
	// As in vLLM, a running usage counts each choice apart.
	counts := make([]Counts, r.Choices())
	running := func(choice int) string {
		if r.Convention != Running {
			return ""
		}
		return chatUsage(r, counts[choice])
	}

	var events []Write
	for i := range counts {
		opening := fmt.Sprintf(`{"index":%d,"delta":{"role":"assistant","content":""}}`, i)
		events = append(events, Write{0, chunk(opening, running(i))})
	}
	counts[0] = r.hiddenCounts()
	for _, d := range r.Deltas {
		counts[d.Choice].add(d)
		choice := fmt.Sprintf(`{"index":%d,"delta":%s,"finish_reason":null}`, d.Choice, chatDelta(d))
		events = append(events, Write{d.At, chunk(choice, running(d.Choice))})
	}
	for i := range counts {
		usage := ""
		if r.Convention == InChoice {
			usage = chatUsage(r, counts[i])
		}
		closing := fmt.Sprintf(`{"index":%d,"delta":{},"finish_reason":"stop"%s}`, i, usage)
		events = append(events, Write{r.End(), chunk(closing, running(i))})
	}
	if r.Convention != NoUsage && r.Convention != InChoice {
		events = append(events, Write{r.End(), chunk("", chatUsage(r, r.Counts()))})
	}
	return append(events, Write{r.End(), "[DONE]"})
}

func chatDelta(d Delta) string {
	text := quote(d.Text)
	switch d.Kind {
	case Reasoning:
		return `{"reasoning_content":` + text + `}`
	case Summary:
		return `{"reasoning":` + text + `,"reasoning_details":[{"type":"reasoning.summary","summary":` + text + `}]}`
	case Call:
		return `{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"look","arguments":` + text + `}}]}`
	case Arguments:
		return `{"tool_calls":[{"index":0,"function":{"arguments":` + text + `}}]}`
	default:
		return `{"content":` + text + `}`
	}
}

// chatUsage returns a usage as one more member of an object.
func chatUsage(r Reply, c Counts) string {
	completion := c.Output
	if r.Convention == Additive || r.Convention == TotalOnly {
		completion -= c.Reasoning
	}
	details := fmt.Sprintf(`,"completion_tokens_details":{"reasoning_tokens":%d}`, c.Reasoning)
	if r.Convention == NoDetails || r.Convention == TotalOnly {
		details = ""
	}
	return fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d}%s}`, r.Prompt, completion, r.Prompt+c.Output, r.Cached, details)
}

// Responses is OpenAI's Responses API.
var Responses = Format{
	Name:        "responses",
	Path:        "/v1/responses",
	ContentType: eventStream,
	Kinds:       []Kind{Reasoning, Summary, Call, Arguments},
	Conventions: []Convention{Final, NoDetails},
	MaxChoices:  1,
	Encode:      func(r Reply) []Write { return reframe(responsesEvents(r), namedSSE) },
}

func responsesEvents(r Reply) []Write {
	events := []Write{{0, fmt.Sprintf(`{"type":"response.created","response":{"id":%q,"model":%q,"error":null}}`, ID, Model)}}
	if r.Hidden > 0 {
		events = append(events, Write{0, `{"type":"response.output_item.added","item":{"type":"reasoning","summary":[]}}`})
	}
	names := map[Kind]string{
		Answer:    "output_text",
		Reasoning: "reasoning_text",
		Summary:   "reasoning_summary_text",
		Call:      "function_call_arguments",
		Arguments: "function_call_arguments",
	}
	for _, d := range r.Deltas {
		if d.Kind == Call {
			item := `{"type":"response.output_item.added","item":{"type":"function_call","name":"look","arguments":""}}`
			events = append(events, Write{d.At, item})
		}
		if d.Text != "" {
			delta := fmt.Sprintf(`{"delta":%s,"type":"response.%s.delta"}`, quote(d.Text), names[d.Kind])
			events = append(events, Write{d.At, delta})
		}
	}
	c := r.Counts()
	if r.Convention == NoDetails {
		c.Reasoning = 0
	}
	completed := fmt.Sprintf(`{"type":"response.completed","response":{"id":%q,"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},`+
		`"total_tokens":%d}}}`, ID, r.Prompt, r.Cached, c.Output, c.Reasoning, r.Prompt+c.Output)
	return append(events, Write{r.End(), completed})
}
