package loadgen

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/scope/scope/internal/format/tokenstream"
	"github.com/scope/scope/phase"
)

type requestBody struct {
	Model         string            `json:"model"`
	Prompt        string            `json:"prompt,omitempty"`
	Messages      []json.RawMessage `json:"messages,omitempty"`
	MaxTokens     int               `json:"max_tokens"`
	Stream        bool              `json:"stream"`
	StreamOptions json.RawMessage   `json:"stream_options"`
	IgnoreEOS     bool              `json:"ignore_eos,omitzero"`
}

// next returns the body of the next request.
func (l *Load) next() []byte {
	p := synthetic(l.PromptTokens)
	if n := int64(len(l.Prompts)); n > 0 {
		p = l.Prompts[(l.sent.Add(1)-1)%n]
	}
	body := requestBody{
		Model: cmp.Or(l.Model, "default"), Prompt: p.Text, Messages: p.Messages, MaxTokens: cmp.Or(p.MaxTokens, l.OutputTokens),
		Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`), IgnoreEOS: l.IgnoreEOS,
	}
	// Strings, and messages that were parsed, always marshal.
	if l.API == "chat" && p.Text != "" {
		message, _ := json.Marshal(map[string]string{"role": "user", "content": p.Text})
		body.Prompt, body.Messages = "", []json.RawMessage{message}
	}
	data, _ := json.Marshal(body)
	return data
}

func (l *Load) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, l.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	// llama-server closes a connection after a stream, without saying so. This lets
	// net/http try a new one if a kept one fails before any reply; it is not sent.
	req.Header["Idempotency-Key"] = nil
	if key := os.Getenv(l.KeyVariable); key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	resp, err := l.client.Do(req)
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(resp.Body, 300)) // the status is enough
	return nil, &Refusal{resp.StatusCode, strings.TrimSpace(string(said))}
}

// A Refusal is a status other than 200. What the server said may quote a
// prompt, so it is not in the message, which is stored.
type Refusal struct {
	Status int
	Said   string
}

func (r *Refusal) Error() string { return fmt.Sprint("HTTP ", r.Status) }

// Ready returns nil if path answers with 200.
func (l *Load) Ready(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	resp, err := l.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// FindModel takes the server's first model, unless one was named.
func (l *Load) FindModel(ctx context.Context) {
	if l.Model != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	resp, err := l.do(ctx, http.MethodGet, "/v1/models", nil)
	if err != nil {
		return // many servers take any name
	}
	defer resp.Body.Close()
	var list struct{ Data []struct{ ID string } }
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&list) == nil && len(list.Data) > 0 {
		l.Model = list.Data[0].ID
	}
}

func (l *Load) request(parent context.Context, body []byte, start time.Time) error {
	timer := l.recorder.NewTimer(phase.Since(start))
	ctx, cancel := context.WithTimeout(parent, l.Timeout)
	defer cancel()
	err := l.stream(ctx, body, timer)
	switch {
	case err == nil:
	case parent.Err() != nil:
		err = context.Canceled
	case ctx.Err() != nil:
		err = fmt.Errorf("no whole reply in %v", l.Timeout)
	}
	timer.End(err)
	return err
}

func (l *Load) stream(ctx context.Context, body []byte, timer *phase.Timer) error {
	resp, err := l.do(ctx, http.MethodPost, map[string]string{"chat": "/v1/chat/completions", "completions": "/v1/completions"}[l.API], body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var parser tokenstream.Parser
	// It reads to the end, so that the connection serves the next request.
	for buf := make([]byte, 8<<10); err == nil; {
		var n int
		n, err = resp.Body.Read(buf)
		parser.Feed(buf[:n]).Tell(timer)
	}
	parser.Finish().Tell(timer)
	timer.Usage(parser.Prompt(), parser.Output)
	switch {
	case parser.Failed:
		return errors.New("the stream sent an error: " + cmp.Or(parser.Failure, "no type given"))
	case !errors.Is(err, io.EOF):
		return err
	case !parser.Known:
		return errors.New("the reply is not in OpenAI's format")
	case !parser.Over && !parser.Complete:
		return errors.New("the stream was cut short")
	}
	return nil
}
