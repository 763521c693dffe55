package fakestream

import "fmt"

// Anthropic is Anthropic's Messages API. It sends a summary as it does reasoning.
var Anthropic = Format{
	Name:        "anthropic",
	Path:        "/v1/messages",
	ContentType: eventStream,
	Kinds:       []Kind{Reasoning, Summary, Call, Arguments},
	Conventions: []Convention{Final, NoDetails},
	MaxChoices:  1,
	Encode:      func(r Reply) []Write { return reframe(anthropicEvents(r), namedSSE) },
}

// An anthropicBlock is how one kind of content block starts, and adds text.
type anthropicBlock struct{ start, delta string }

var (
	textBlock     = anthropicBlock{`{"type":"text","text":""}`, `{"type":"text_delta","text":%s}`}
	thinkingBlock = anthropicBlock{`{"type":"thinking","thinking":""}`, `{"type":"thinking_delta","thinking":%s}`}
	toolBlock     = anthropicBlock{
		`{"type":"tool_use","id":"toolu_1","name":"look","input":{}}`,
		`{"type":"input_json_delta","partial_json":%s}`,
	}
	anthropicBlocks = map[Kind]anthropicBlock{
		Answer: textBlock, Reasoning: thinkingBlock, Summary: thinkingBlock, Call: toolBlock, Arguments: toolBlock,
	}
)

func anthropicEvents(r Reply) []Write {
	start := fmt.Sprintf(`{"type":"message_start","message":{"id":%q,"type":"message","role":"assistant","model":%q,`+
		`"content":[],"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":1}}}`,
		ID, Model, r.Prompt-r.Cached, r.Cached)
	events := []Write{{0, start}}

	index := -1
	var open anthropicBlock
	stop := func() string { return fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index) }
	for _, d := range r.Deltas {
		if block := anthropicBlocks[d.Kind]; block != open || d.Kind == Call {
			if index >= 0 {
				events = append(events, Write{d.At, stop()})
			}
			open = block
			index++
			begin := fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block.start)
			events = append(events, Write{d.At, begin})
		}
		delta := fmt.Sprintf(open.delta, quote(d.Text))
		events = append(events, Write{d.At, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta)})
	}

	c := r.Counts()
	details := ""
	if r.Convention == Final {
		details = fmt.Sprintf(`,"output_tokens_details":{"thinking_tokens":%d}`, c.Reasoning)
	}
	usage := fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d%s}}`,
		c.Output, details)
	return append(events, Write{r.End(), stop()}, Write{r.End(), usage}, Write{r.End(), `{"type":"message_stop"}`})
}
