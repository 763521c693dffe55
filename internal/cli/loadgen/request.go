package loadgen

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/format/tokenstream"
	"github.com/scope/scope/phase"
)

// paths gives the route of each value of Config.API.
var paths = map[string]string{
	"chat":        "/v1/chat/completions",
	"completions": "/v1/completions",
}

type requestBody struct {
	Model         string            `json:"model"`
	Prompt        string            `json:"prompt,omitempty"`
	Messages      []json.RawMessage `json:"messages,omitempty"`
	MaxTokens     int               `json:"max_tokens"`
	Stream        bool              `json:"stream"`
	StreamOptions streamOptions     `json:"stream_options"`
	IgnoreEOS     bool              `json:"ignore_eos,omitzero"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// nextPrompt takes the file's prompts in turn, or makes one up if there is no file.
func (l *Load) nextPrompt() Prompt {
	if len(l.Prompts) == 0 {
		return synthetic(l.PromptTokens)
	}
	turn := l.sent.Add(1) - 1
	return l.Prompts[turn%int64(len(l.Prompts))]
}

// next returns the body of the next request.
func (l *Load) next() []byte {
	p := l.nextPrompt()
	body := requestBody{
		Model:         cmp.Or(l.Model, "default"),
		Prompt:        p.Text,
		Messages:      p.Messages,
		MaxTokens:     cmp.Or(p.MaxTokens, l.OutputTokens),
		Stream:        true,
		StreamOptions: streamOptions{IncludeUsage: true},
		IgnoreEOS:     l.IgnoreEOS,
	}
	// Strings, and messages that were parsed, always marshal.
	if l.API == "chat" && p.Text != "" {
		only, _ := json.Marshal(message{Role: "user", Content: p.Text})
		body.Prompt = ""
		body.Messages = []json.RawMessage{only}
	}
	data, _ := json.Marshal(body)
	return data
}

// request sends body, times the reply from start, and returns why it failed.
func (l *Load) request(ctx context.Context, body []byte, start time.Time) error {
	var link reply.Link
	timer := l.recorder.NewTimer(phase.Since(start), phase.Link(&link))
	limited, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()

	var parser tokenstream.Parser
	status, cause := l.stream(limited, body, &parser, link.Timer)
	switch {
	case cause == nil:
	case ctx.Err() != nil:
		cause = context.Canceled
	case limited.Err() != nil:
		cause = timeoutError{l.Timeout}
	}
	outcome := parser.Outcome(tokenstream.End{Status: status, Cause: cause, NeedsDialect: true})
	if refusal := (*Refusal)(nil); errors.As(cause, &refusal) {
		outcome.Err = refusal // The caller shows what the server said.
		status = refusal.Status
	}

	facts := parser.Facts()
	facts.Status = status
	facts.ErrorKind = outcome.Kind
	link.Timer.Report(facts)
	if model := cmp.Or(parser.Model, l.Model); model != "" {
		link.Timer.DefaultAttr("model", model)
	}
	timer.End(outcome.Err)
	return outcome.Err
}

// stream sends body, and tells timer of the reply's tokens as parser finds them.
// It returns a nil error if the reply was read to its end.
func (l *Load) stream(ctx context.Context, body []byte, parser *tokenstream.Parser, timer reply.Timer) (status int, err error) {
	resp, err := l.do(ctx, http.MethodPost, paths[l.API], body)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()

	// Reading to the end lets the connection serve the next request.
	buf := make([]byte, 8<<10)
	for err == nil {
		var n int
		n, err = resp.Body.Read(buf)
		parser.Feed(buf[:n])
		parser.Tell(timer)
	}
	parser.Finish()
	parser.Tell(timer)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return resp.StatusCode, err
}

// A timeoutError means that a request took longer than Config.Timeout.
type timeoutError struct{ limit time.Duration }

func (e timeoutError) Error() string { return fmt.Sprintf("no whole reply in %v", e.limit) }
func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }
