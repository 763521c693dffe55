package tokenstream

import (
	"bytes"
	"cmp"
)

// An Arrival counts the tokens in one piece of a body.
type Arrival struct {
	Answer int
	Other  int // reasoning and tool calls
}

// A Timer takes tokens as they arrive.
type Timer interface {
	Add(n int)
	Reasoning(n int)
}

// Tell gives timer the arrival as one chunk, which is an answer if any of it is.
func (a Arrival) Tell(timer Timer) {
	if a.Answer > 0 {
		timer.Add(a.Answer + a.Other)
	} else {
		timer.Reasoning(a.Other)
	}
}

// A Response is what a body has said so far.
type Response struct {
	// Known means that it is one of the APIs that this package reads, and
	// Streamed that it came as a series of events.
	Known, Streamed bool
	// Complete means that generation finished, and Over that nothing can follow.
	Complete, Over bool
	// Partial means that the body ended within a value.
	Partial bool
	// Failed means that it held an error. Failure is the error's type: its
	// message could quote the prompt.
	Failed  bool
	Failure string
	Model   string
	// Output is the engine's count of tokens, or 0.
	Output int
	// Events were read, and Skipped were malformed.
	Events, Skipped int

	counts [numFields - promptTokens]int
}

// Prompt is the engine's count of prompt tokens, cached ones included, or 0.
func (r *Response) Prompt() int {
	n := func(f field) int { return r.counts[f-promptTokens] }
	return cmp.Or(n(promptTokens), n(inputTokens)+n(cacheRead)+n(cacheWritten), n(timedPrompt)+n(timedCache), max(n(totalTokens)-r.Output, 0))
}

func (r *Response) fail(kind []byte) {
	if !r.Failed {
		r.Failed, r.Failure = true, string(kind)
	}
}

// take reads one event. bare means that it was not a server-sent event.
func (r *Response) take(e *event, bare bool, arrived *Arrival) {
	r.Events++
	before := r.Output
	got := r.classify(e)
	for i, n := range e.counts {
		r.counts[i] = cmp.Or(n, r.counts[i])
	}
	if string(e.kind.bytes()) != "message_start" { // whose count is a placeholder
		r.Output = cmp.Or(e.count(outputTokens), r.Output)
	}
	if e.holds(failure) {
		r.fail(e.failureKind.bytes())
	}
	if why := e.finish.bytes(); string(why) == "abort" || string(why) == "error" { // as vLLM ends a request that it gave up
		r.fail(why)
	}
	if r.Model == "" && e.model.n > 0 {
		r.Model = string(bytes.ReplaceAll(e.model.bytes(), []byte(`\/`), []byte("/")))
	}
	// Ollama alone streams bare values. A first one that is also the last is a whole reply.
	if r.Streamed = r.Streamed || !bare || (e.has(done) && !e.holds(done)); !r.Streamed {
		r.Complete = true
		return
	}
	// Some servers keep a running count, which tells how many tokens a chunk holds.
	n := 1
	if r.Output > before && (before > 0 || r.Events <= 2) && !r.Complete {
		n = r.Output - before
	}
	switch got {
	case answer:
		arrived.Answer += n
	case thought:
		arrived.Other += n
	default:
	}
}

// classify notes which API an event is of and whether it is the last, and
// returns the kind of token in it: answer, thought or ignored.
func (r *Response) classify(e *event) field {
	isAnswer, isOther := e.holds(answer), e.holds(thought) || e.holds(toolCalls)
	switch name := e.kind.bytes(); {
	case e.has(choices):
	case e.has(done) && e.has(model) && (e.has(message) || e.has(response)):
		isAnswer = isAnswer || e.holds(response)
		r.Over = e.holds(done)
	case e.has(stop) && e.has(content):
		isAnswer = e.holds(content)
		r.Over = e.holds(stop)
	case bytes.HasPrefix(name, []byte("response.")):
		text := string(name) == "response.output_text.delta" || string(name) == "response.refusal.delta"
		isAnswer, isOther = text && e.holds(delta), e.holds(delta)
		r.Over = string(name) == "response.completed" || string(name) == "response.incomplete"
		if string(name) == "response.failed" {
			r.fail(e.failureKind.bytes())
		}
	case string(name) == "message_stop":
		r.Over = true
	case string(name) == "message_start" && e.has(usage), string(name) == "message_delta", string(name) == "content_block_delta":
	case string(name) == "error":
		r.fail(e.failureKind.bytes())
		return ignored
	default:
		return ignored
	}
	r.Known, r.Complete = true, r.Complete || r.Over || e.holds(finishReason)
	switch {
	case isAnswer:
		return answer
	case isOther:
		return thought
	}
	return ignored
}
