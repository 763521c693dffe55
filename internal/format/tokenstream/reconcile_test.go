package tokenstream

import (
	"fmt"
	"slices"
	"testing"

	"github.com/scope/scope/internal/format/reply"
)

// times returns an event n times over.
func times(n int, event string) []string { return slices.Repeat([]string{event}, n) }

func join(parts ...[]string) []string { return slices.Concat(parts...) }

func one(event string) []string { return []string{event} }

// output is a final usage with these counts of output and of the reasoning in it.
func output(tokens, reasoning int) []string {
	return one(finalUsage(fmt.Sprintf(`"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}`, tokens, reasoning)))
}

// counted is a chat event with a running count.
func counted(choice int, delta string, count int) string {
	return fmt.Sprintf(`{"choices":[{"index":%d,"delta":{%s}}],"usage":{"completion_tokens":%d}}`, choice, delta, count)
}

func TestUsageConventions(t *testing.T) {
	const details = `,"completion_tokens_details":{"reasoning_tokens":8}`
	reasoned := join(times(8, thought("r")), times(3, content("a")))
	cases := map[string]struct {
		events []string
		usage  string
		want   counts
	}{
		"reasoning within the output":    {reasoned, `"prompt_tokens":5,"completion_tokens":11,"total_tokens":16` + details, counts{5, 0, 11, 8}},
		"reasoning only in the total":    {nil, `"prompt_tokens":5,"completion_tokens":3,"total_tokens":16`, counts{5, 0, 11, 8}},
		"a total with more than that":    {nil, `"prompt_tokens":5,"completion_tokens":3,"total_tokens":99` + details, counts{5, 0, 11, 8}},
		"reasoning in neither":           {reasoned, `"prompt_tokens":5,"completion_tokens":3,"total_tokens":8` + details, counts{5, 0, 11, 8}},
		"reasoning in no count at all":   {reasoned, `"completion_tokens":3`, counts{0, 0, 11, 8}},
		"hidden reasoning in neither":    {times(20, content("a")), `"completion_tokens":20` + details, counts{0, 0, 28, 8}},
		"a gateway's guess at reasoning": {join(times(6, thought("r")), times(4, content("a"))), `"completion_tokens":10` + details, counts{0, 0, 10, 8}},
		"more reasoning than output":     {nil, `"completion_tokens":7` + details, counts{0, 0, 7, 7}},
		"a total, and no output":         {nil, `"prompt_tokens":5,"total_tokens":9`, counts{5, 0, 4, 0}},
		"a cache within the prompt":      {nil, `"prompt_tokens":2000,"cache_read_input_tokens":1900`, counts{2000, 1900, 0, 0}},
		"a cache larger than the prompt": {nil, `"prompt_tokens":100,"cache_read_input_tokens":1900`, counts{2000, 1900, 0, 0}},
		"a cache only in the total": {
			nil, `"prompt_tokens":100,"completion_tokens":3,"total_tokens":133,"cache_read_input_tokens":20,"cache_creation_input_tokens":10`,
			counts{130, 20, 3, 0},
		},
		"counts that cannot be": {nil, `"prompt_tokens":-4,"completion_tokens":1e12,"total_tokens":"7"`, counts{}},
	}
	for name, c := range cases {
		equal(t, name, parseEvents(append(slices.Clone(c.events), finalUsage(c.usage))...).counts(), c.want)
	}
}

func TestNothingCachedIsNotSilence(t *testing.T) {
	equal(t, "with a zero", parseEvents(finalUsage(`"prompt_tokens":5,"cached_tokens":0`)).Facts().HasCached, true)
	equal(t, "with no count", parseEvents(finalUsage(`"prompt_tokens":5`)).Facts().HasCached, false)
}

func TestRunningCounts(t *testing.T) {
	const text, blank, opening = `"content":"a b"`, `"content":""`, `"role":"assistant"`
	finish := func(count int) string {
		return fmt.Sprintf(`{"choices":[{"finish_reason":"stop"}],"usage":{"completion_tokens":%d}}`, count)
	}
	cases := map[string]struct {
		events []string
		tokens string
		output int
	}{
		"its rise sizes each event": {[]string{counted(0, text, 2), counted(0, text, 5), finish(6)}, "a2! a3! t1!", 6},
		"text is held back":         {[]string{counted(0, opening, 0), counted(0, blank, 1), counted(0, text, 3)}, "t1! a2!", 3},
		"a placeholder opens it":    {[]string{counted(0, opening, 1), content("a"), finish(9)}, "a1", 9},
		"it is zero until the end":  {[]string{counted(0, text, 0), counted(0, text, 0), finish(4)}, "a1 a1", 4},
		"it lapses":                 {[]string{counted(0, text, 2), content("a"), counted(0, text, 9)}, "a2! a1 a1", 9},
		"it comes only at the end":  {[]string{content("a"), counted(0, text, 9)}, "a1 a1", 9},
		"nothing was streamed":      {[]string{counted(0, opening, 0), finish(9)}, "", 9},
		"each choice has its own": {
			[]string{counted(0, opening, 0), counted(1, opening, 0), counted(0, text, 2), counted(1, blank, 1), counted(1, text, 3)},
			"a1 t1@1 a1@1", 5,
		},
		"choices share one": {
			[]string{counted(0, text, 2), counted(1, text, 4), counted(0, text, 6), counted(1, text, 8)}, "a2! a1@1 a1 a1@1", 8,
		},
	}
	for name, c := range cases {
		r := parseEvents(c.events...)
		equal(t, name+": tokens", r.tokens(), c.tokens)
		equal(t, name+": output", r.Facts().Output, c.output)
	}
}

func TestEventsThatArriveTogetherAreOneChunk(t *testing.T) {
	r := parse(sse(thought("abc"), content("d"), content("ef")))
	equal(t, "chunks", fmt.Sprint(r.chunks), fmt.Sprint([]reply.Chunk{{Answer: 2, Reasoning: 1, Bytes: 6}}))

	summary := `{"choices":[{"delta":{"reasoning":"abc","reasoning_details":[{"summary":"abc"}]}}]}`
	equal(t, "a summary's bytes", parseEvents(summary).chunks[0].Bytes, 3)
	equal(t, "a summary with an answer", parse(sse(summary, content("a"))).tokens(), "a1")
	equal(t, "counted in part", parse(sse(counted(0, `"content":"a"`, 2), content("a"))).tokens(), "a3")
	equal(t, "text under two keys", parseEvents(`{"choices":[{"text":"ab","delta":{"content":"ab"}}]}`).chunks[0].Bytes, 2)
}

func TestWhetherAStreamSupportsARate(t *testing.T) {
	words := times(20, content(" word"))
	phrases := times(20, content(" one two three"))
	anthropicEvent := func(delta string) string { return `{"type":"content_block_delta","delta":{` + delta + `}}` }
	anthropicBlock := func(kind string) []string {
		return one(`{"type":"content_block_start","content_block":{"type":"` + kind + `"}}`)
	}
	anthropicUsage := func(members string) []string { return one(`{"type":"message_delta","usage":{` + members + `}}`) }
	thinking := times(10, anthropicEvent(`"thinking":" one two three"`))
	answer := times(10, anthropicEvent(`"text":" one two three"`))
	summary := times(5, `{"choices":[{"delta":{"reasoning_details":[{"summary":" word"}]}}]}`)
	call := one(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}}]}`)
	twoChoices := func(n int, text string) []string {
		return join(times(n, content(text)), times(n, `{"choices":[{"index":1,"text":"`+text+`"}]}`))
	}

	const unknown, whole, summarised, hidden = reply.ThinkingUnknown, reply.ThinkingWhole, reply.ThinkingSummary, reply.ThinkingHidden
	cases := map[string]struct {
		events   []string
		thinking reply.Thinking
		hasRate  bool
	}{
		"a token in each event, and one to end":   {join(words, output(21, 0)), unknown, true},
		"more tokens than single words can hold":  {join(words, output(26, 0)), unknown, false},
		"fewer tokens than events":                {join(words, output(15, 0)), unknown, false},
		"several tokens in each event":            {join(phrases, output(70, 0)), unknown, true},
		"more tokens than phrases can hold":       {join(phrases, output(120, 0)), unknown, false},
		"tokens with no text on the way":          {join(words, times(6, content("")), output(26, 0)), unknown, true},
		"tokens with no text at the start":        {join(times(2, content("")), phrases, output(70, 0)), unknown, false},
		"a large first chunk":                     {join(one(content(" a b c d e f g h")), words, output(28, 0)), unknown, false},
		"a tool call's frame":                     {join(words, call, output(50, 0)), unknown, true},
		"no usage, and single words":              {words, unknown, true},
		"no usage, and phrases":                   {phrases, unknown, false},
		"hidden reasoning that is named":          {join(words, output(120, 100)), hidden, true},
		"only part of it named":                   {join(words, output(150, 100)), hidden, false},
		"whole reasoning":                         {join(times(10, thought("r")), words, output(33, 11)), whole, true},
		"far less reasoning than was counted":     {join(times(10, thought("r")), words, output(120, 100)), summarised, true},
		"a summary, and a count":                  {join(summary, words, output(25, 5)), summarised, true},
		"a summary, and no count":                 {join(summary, words, output(120, 0)), summarised, false},
		"a summary that is the whole reasoning":   {join(summary, words, output(25, 0)), whole, true},
		"a summary within the answer":             {join(words, summary, words, output(140, 100)), summarised, false},
		"whole reasoning within the answer":       {join(words, times(5, thought("r")), words, output(45, 5)), whole, true},
		"thinking that fits its count":            {join(thinking, answer, anthropicUsage(`"output_tokens":70`)), whole, true},
		"thinking that may be a summary":          {join(thinking, answer, anthropicUsage(`"output_tokens":90`)), unknown, false},
		"thinking that is redacted":               {join(anthropicBlock("redacted_thinking"), answer, anthropicUsage(`"output_tokens":48`)), unknown, false},
		"a tool that ran between tokens":          {join(answer, anthropicBlock("web_search_tool_result"), answer, anthropicUsage(`"output_tokens":70`)), unknown, false},
		"a tool that ran before any":              {join(anthropicBlock("web_search_tool_result"), answer, anthropicUsage(`"output_tokens":35`)), unknown, true},
		"two choices of single tokens":            {join(twoChoices(10, " word"), output(22, 0)), unknown, true},
		"two short choices that must share":       {join(twoChoices(10, " one two"), output(40, 0)), unknown, false},
		"two long choices that must share":        {join(twoChoices(100, " one two"), output(400, 0)), unknown, true},
		"a running count that outweighs the text": {[]string{counted(0, `"content":"a"`, 9), counted(0, `"content":"a"`, 30)}, unknown, true},
		"reasoning as counted tokens with no text": {
			join([]string{counted(0, `"content":""`, 9), counted(0, `"content":"a"`, 10)}, output(10, 9)), unknown, true,
		},
		"thinking with a count of its own": {
			join(thinking, answer, anthropicUsage(`"output_tokens":70,"output_tokens_details":{"thinking_tokens":35}`)), summarised, true,
		},
	}
	for name, c := range cases {
		facts := parseEvents(c.events...).Facts()
		equal(t, name+": thinking", facts.Thinking, c.thinking)
		equal(t, name+": has a rate", !facts.Unrated, c.hasRate)
	}

	mixed := parse(sse(thought("r")), sse(thought("r"), content(" word")), sse(words[1:]...), sse(output(120, 100)...))
	equal(t, "a summary that shares a chunk with the answer has a rate", !mixed.Facts().Unrated, false)
}

func TestTextIsMeasured(t *testing.T) {
	cases := map[string]amount{
		" word":                    {1, 1, 1},
		"\n\n":                     {1, 1, 1},
		"a b c":                    {1, 3, 3},
		"abcdefghijklmnopqrstuvwx": {1, 6, 8},
		"12345678":                 {1, 2, 9},
		"世界":                       {1, 1, 4},
	}
	for s, want := range cases {
		var measure text
		measure.add([]byte(s))
		equal(t, s, measure.amount(), want)
	}
}
