package tokenstream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/internal/format/reply"
)

// A chunkLog is a timer that keeps the chunks that it is told of.
type chunkLog struct {
	reply.Timer
	chunks []reply.Chunk
}

func (l *chunkLog) Chunk(c reply.Chunk) { l.chunks = append(l.chunks, c) }

// A result is all that a body said.
type result struct {
	*Parser
	chunks []reply.Chunk
}

// parse feeds a parser each piece as one arrival.
func parse(pieces ...string) result {
	p := &Parser{}
	var log chunkLog
	for _, piece := range pieces {
		p.Feed([]byte(piece))
		p.Tell(&log)
	}
	p.Finish()
	p.Tell(&log)
	return result{Parser: p, chunks: log.chunks}
}

// parseEvents feeds a parser each JSON value as one server-sent event.
func parseEvents(events ...string) result {
	pieces := make([]string, len(events))
	for i, event := range events {
		pieces[i] = sse(event)
	}
	return parse(pieces...)
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// cut returns body in pieces of one size.
func cut(body string, size int) []string {
	var pieces []string
	for len(body) > size {
		pieces = append(pieces, body[:size])
		body = body[size:]
	}
	return append(pieces, body)
}

// tokens describes the chunks in short. A letter gives the kind: a for answer,
// r for reasoning and t for a tool call. A count follows it, then "!" if that is
// the engine's own, "?" if it is unsized, and "@" with the choice unless that is 0.
func (r result) tokens() string {
	var all []string
	for _, c := range r.chunks {
		var s strings.Builder
		for i, n := range []int{c.Reasoning, c.Tool, c.Answer} {
			if n > 0 {
				fmt.Fprintf(&s, "%c%d", "rta"[i], n)
			}
		}
		if c.Counted {
			s.WriteString("!")
		}
		if c.Unsized {
			s.WriteString("?")
		}
		if c.Choice > 0 {
			fmt.Fprintf(&s, "@%d", c.Choice)
		}
		all = append(all, s.String())
	}
	return strings.Join(all, " ")
}

// counts are the engine's, as a timer gets them.
type counts struct{ prompt, cached, output, reasoning int }

func (r result) counts() counts {
	f := r.Facts()
	return counts{prompt: f.Prompt, cached: f.Cached, output: f.Output, reasoning: f.Reasoning}
}

// failure returns the kind of the outcome's error, its text if it has no kind, or "".
func (r result) failure(end End) string {
	o := r.Outcome(end)
	if o.Err == nil || o.Kind != "" {
		return o.Kind
	}
	return o.Err.Error()
}

// content is a chat event that adds text to the answer.
func content(text string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{"content":%q}}]}`, text)
}

// thought is a chat event that adds text to the reasoning.
func thought(text string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{"reasoning_content":%q}}]}`, text)
}

// finalUsage is a chat event with nothing but a usage of these members.
func finalUsage(members string) string { return `{"choices":[],"usage":{` + members + `}}` }

const stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
