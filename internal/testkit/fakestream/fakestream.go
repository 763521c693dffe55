// Package fakestream writes a reply of known tokens and timing in each API that
// scope reads, for tests.
//
// A [Reply] is what a model made, and when. A [Format] turns it into the bytes
// that a provider would send. The tests in internal/testkit/sdks check that the
// providers' own SDKs read those bytes as the same reply.
package fakestream

import (
	"encoding/json"
	"net/http"
	"time"
)

// A Kind is what a delta's tokens are part of.
type Kind int

// The kinds of delta.
const (
	Answer Kind = iota
	Reasoning
	// Summary is a summary of hidden reasoning. Its text is in no count.
	Summary
	// Call begins a tool call. Its text is the call's whole arguments, or "".
	Call
	// Arguments continues a tool call.
	Arguments
	// Textless is tokens whose text the server holds back.
	Textless
)

// A Delta is the tokens of one event.
type Delta struct {
	// At is when the event is sent, counted from the request.
	At     time.Duration
	Choice int
	Kind   Kind
	Text   string
	Tokens int
}

// A Convention is a way of reporting usage.
type Convention string

// The conventions. Unless one says otherwise, the usage comes at the end, and
// its count of output includes the reasoning, which it also gives apart.
const (
	Final Convention = "final"
	// NoUsage gives none.
	NoUsage Convention = "none"
	// Running gives it with every event.
	Running Convention = "running"
	// NoDetails does not give the reasoning apart.
	NoDetails Convention = "no details"
	// Additive leaves the reasoning out of the output, but not out of the total.
	Additive Convention = "additive"
	// TotalOnly is Additive with no details, so only the total shows the reasoning.
	TotalOnly Convention = "total only"
	// InChoice gives each choice's own usage inside it.
	InChoice Convention = "in choice"
)

// A Reply is what a model made.
type Reply struct {
	// Prompt includes Cached.
	Prompt, Cached int
	// Hidden counts the reasoning tokens that are in no delta. They come first.
	Hidden int
	// Deltas are in the order of their times.
	Deltas     []Delta
	Convention Convention
}

// Every reply names these.
const (
	ID    = "reply-1"
	Model = "org/model"
)

// Choices returns the number of choices.
func (r Reply) Choices() int {
	n := 1
	for _, d := range r.Deltas {
		n = max(n, d.Choice+1)
	}
	return n
}

// End returns when the last event is sent.
func (r Reply) End() time.Duration {
	if len(r.Deltas) == 0 {
		return 0
	}
	return r.Deltas[len(r.Deltas)-1].At
}

// Counts are an engine's counts of output.
type Counts struct {
	// Output includes Reasoning.
	Output, Reasoning int
}

func (c *Counts) add(d Delta) {
	c.Output += d.Tokens
	if d.Kind == Reasoning {
		c.Reasoning += d.Tokens
	}
}

// Counts returns the counts of the whole reply.
func (r Reply) Counts() Counts {
	all := r.hiddenCounts()
	for _, d := range r.Deltas {
		all.add(d)
	}
	return all
}

func (r Reply) hiddenCounts() Counts { return Counts{Output: r.Hidden, Reasoning: r.Hidden} }

// A Write is some of a body, and when it is sent.
type Write struct {
	At   time.Duration
	Data string
}

// A Format is one API in one framing.
type Format struct {
	Name, Path, ContentType string
	// Kinds, Conventions and MaxChoices say which replies it can carry.
	Kinds       []Kind
	Conventions []Convention
	MaxChoices  int
	// Encode returns the reply's events.
	Encode func(Reply) []Write
}

// Formats lists them all.
var Formats = []Format{
	Chat, Responses, Anthropic, GeminiSSE, GeminiArray,
	BedrockConverse, BedrockAnthropic, BedrockLlama,
	Cohere, Ollama, LlamaCpp, TGI, SGLang,
}

// Handler answers every request with the reply, and flushes each event at its time.
func (f Format) Handler(r Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		start := time.Now()
		w.Header().Set("Content-Type", f.ContentType)
		for _, write := range f.Encode(r) {
			time.Sleep(time.Until(start.Add(write.At)))
			// A client that has left is for the test to notice.
			_, _ = w.Write([]byte(write.Data))
			_ = http.NewResponseController(w).Flush()
		}
	})
}

const eventStream = "text/event-stream"

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return string(quoted)
}

// reframe returns events with each one's JSON put into a frame.
func reframe(events []Write, frame func(json string) string) []Write {
	for i := range events {
		events[i].Data = frame(events[i].Data)
	}
	return events
}

func sse(json string) string { return "data: " + json + "\n\n" }

// namedSSE is a server-sent event that is named after its JSON's type.
func namedSSE(data string) string {
	var event struct{ Type string }
	_ = json.Unmarshal([]byte(data), &event) // Then it has no name, and the test fails.
	return "event: " + event.Type + "\n" + sse(data)
}
