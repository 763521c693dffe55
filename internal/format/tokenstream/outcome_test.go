package tokenstream

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakestream"
)

func TestOutcomes(t *testing.T) {
	token := content("a")
	choice := func(index, rest string) string { return `{"choices":[{"index":` + index + `,"text":"a"` + rest + `}]}` }
	const finishes = `,"finish_reason":"stop"`
	cancelled := End{Cause: context.Canceled}
	reset := End{Cause: io.ErrUnexpectedEOF}

	cases := map[string]struct {
		body string
		end  End
		want string
	}{
		"a whole stream":                      {sse(token, stop, "[DONE]"), End{}, ""},
		"no reason to finish":                 {sse(token, "[DONE]"), End{}, ""},
		"no mark at the end":                  {sse(token, stop), End{}, ""},
		"neither":                             {sse(token), End{}, "cut_short"},
		"cut within an event":                 {sse(token, stop) + `data: {"us`, End{}, "cut_short"},
		"cut within a whole reply":            {`{"choices":[`, End{}, "cut_short"},
		"the client leaves early":             {sse(token), cancelled, "context canceled"},
		"the client leaves at the finish":     {sse(token, stop), cancelled, ""},
		"the connection breaks at the finish": {sse(token, stop), reset, "unexpected EOF"},
		"the connection breaks after the end": {sse(token, stop, "[DONE]"), reset, ""},
		"both choices finish":                 {sse(choice("0", finishes), choice("1", finishes)), End{}, ""},
		"one choice is cut short":             {sse(choice("1", ""), choice("0", finishes), "[DONE]"), End{}, "cut_short"},
		"and then the client leaves":          {sse(choice("1", ""), choice("0", finishes), "[DONE]"), cancelled, "cut_short"},
		"an index that counts tokens":         {sse(choice("1", ""), choice("2", ""), choice("3", finishes), "[DONE]"), End{}, ""},
		"two of three choices are cut short": {
			sse(choice("0", ""), choice("0", ""), choice("1", ""), choice("2", finishes), "[DONE]"), End{}, "cut_short",
		},
		"an error status":             {`{"error":{"code":400,"type":"too_long"}}`, End{Status: 400}, "HTTP 400 too_long"},
		"an error status with a page": {"<html>", End{Status: 502}, "HTTP 502"},
		"an error event":              {sse(token, `{"error":{"code":"x","type":"overloaded"}}`, "[DONE]"), End{}, "overloaded"},
		"an error with only a code":   {sse(`{"type":"error","code":"server_error"}`), End{}, "server_error"},
		"an error with only a text":   {`{"model":"m","response":"a","done":false}` + "\n" + `{"error":"gone"}`, End{}, "stream_error"},
		"an empty error":              {sse(`{"choices":[],"error":{}}`, "[DONE]"), End{}, ""},
		"an event named error":        {sse(token) + "event: error\n" + sse("died", "[DONE]"), End{}, "stream_error"},
		"a field named error":         {sse(token) + `error: {"code":500}`, End{}, "stream_error"},
		"an engine that gives up":     {sse(token, `{"choices":[{"finish_reason":"abort"}]}`, "[DONE]"), End{}, "abort"},
		"a failed response":           {sse(`{"type":"response.failed","response":{}}`), End{}, "stream_error"},
		"an error in Gemini's array":  {`[{"usageMetadata":{}},{"error":{"code":429,"status":"RESOURCE_EXHAUSTED"}}]`, End{}, "RESOURCE_EXHAUSTED"},
		"Gemini's array is cut short": {`[{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`, End{}, "cut_short"},
		"Bedrock's exception":         {fakestream.ExceptionFrame("throttlingException", `{"message":"x"}`), End{}, "throttlingException"},
		"a frame is cut short":        {fakestream.EventFrame("messageStart", `{}`)[:20], End{}, "cut_short"},
		"an unknown format":           {"<html>", End{}, ""},
		"where that is not allowed":   {"<html>", End{NeedsDialect: true}, "unknown_format"},
		"a body that cannot be read":  {sse(token), End{Unreadable: true}, ""},
	}
	for name, c := range cases {
		equal(t, name, parse(c.body).failure(c.end), c.want)
	}
}

func TestOnlyTheLastEventEndsAStream(t *testing.T) {
	llama := func(index, stop string) string { return `{"index":` + index + `,"content":"a","stop":` + stop + `}` }
	equal(t, "a reason to finish", parseEvents(stop).Over(), false)
	equal(t, "one of llama.cpp's choices", parseEvents(llama("1", "false"), llama("0", "true")).Over(), false)
	equal(t, "both of them", parseEvents(llama("1", "true"), llama("0", "true")).Over(), true)
	equal(t, "message_stop", parseEvents(`{"type":"message_stop"}`).Over(), true)
	equal(t, "Cohere's text", parseEvents(`{"type":"content-delta","delta":{"message":{}}}`).Over(), false)
	equal(t, "an element of an array", parse(`[{"content":"a"}`).Over(), false)
}

func TestAnErrorsMessageIsNotKept(t *testing.T) {
	err := parseEvents(`{"error":{"type":"bad","message":"secret"}}`).Outcome(End{}).Err
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
