// Package frameworks has recipes for timing a gateway that is built on gin,
// echo, gRPC or a WebSocket. Each file is one recipe, to read and copy from.
//
// Every gateway here answers by calling the same [Engine]. Its tokens count once,
// as the gateway's client got them, and the engine's side is kept under "upstream".
package frameworks

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/scope/scope/scopehttp"
)

// ChatPath is the route of OpenAI's chat API.
const ChatPath = "/v1/chat/completions"

// An Engine is an OpenAI-compatible server that a gateway calls.
type Engine struct {
	url    string
	client *http.Client
}

// NewEngine returns the engine at a base URL.
func NewEngine(url string) *Engine {
	return &Engine{url: url, client: &http.Client{Transport: scopehttp.Transport(nil)}}
}

// Forward sends a chat request. The context ties the call to the request that it serves.
func (e *Engine) Forward(ctx context.Context, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+ChatPath, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return e.client.Do(req)
}

type chatRequest struct {
	Messages      []message     `json:"messages"`
	Stream        bool          `json:"stream"`
	StreamOptions streamOptions `json:"stream_options"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Usage is the engine's count of tokens.
type Usage struct {
	Prompt int `json:"prompt_tokens"`
	Output int `json:"completion_tokens"`
}

// Generate calls send with each piece of the answer to a prompt.
func (e *Engine) Generate(ctx context.Context, prompt string, send func(text string) error) (Usage, error) {
	body, err := json.Marshal(chatRequest{
		Messages:      []message{{Role: "user", Content: prompt}},
		Stream:        true,
		StreamOptions: streamOptions{IncludeUsage: true},
	})
	if err != nil {
		return Usage{}, err
	}
	resp, err := e.Forward(ctx, bytes.NewReader(body))
	if err != nil {
		return Usage{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return Usage{}, fmt.Errorf("the engine answered %s", resp.Status)
	}
	return readAnswer(resp.Body, send)
}

func readAnswer(stream io.Reader, send func(text string) error) (Usage, error) {
	var usage Usage
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		data, isData := strings.CutPrefix(lines.Text(), "data: ")
		if !isData {
			continue
		}
		if data == "[DONE]" {
			return usage, nil
		}
		event := struct {
			Choices []struct{ Delta message }
			Usage   *Usage
		}{Usage: &usage}
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			return usage, err
		}
		if len(event.Choices) == 0 || event.Choices[0].Delta.Content == "" {
			continue
		}
		if err := send(event.Choices[0].Delta.Content); err != nil {
			return usage, err
		}
	}
	return usage, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

// relay passes an engine's response on to w.
func relay(w http.ResponseWriter, resp *http.Response) error {
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	w.WriteHeader(resp.StatusCode)
	_, err := io.Copy(flushingWriter{w}, resp.Body)
	return err
}

// A flushingWriter sends each write at once. Without it, the tokens would wait
// in the server's buffer.
type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
