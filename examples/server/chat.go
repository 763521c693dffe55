package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/scope/scope/scopehttp"
)

// chat is the streaming part of OpenAI's chat API. scopehttp.Handler reads the
// tokens off the wire, so it has no timing code.
type chat struct {
	engine *engine
	model  string
}

type message struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content,omitempty"`
}

type choice struct {
	Delta        message `json:"delta"`
	FinishReason string  `json:"finish_reason,omitempty"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
}

type chunk struct {
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

func (c chat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_tokens"`
		User      string    `json:"user"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// With this, reports can be split by tenant, and requests found by theirs.
	timer := scopehttp.Timer(r.Context())
	timer.SetAttr("tenant", in.User)
	timer.SetAttr("model", c.model)

	var prompt strings.Builder
	for _, m := range in.Messages { // This is ChatML, which many small models use.
		fmt.Fprintf(&prompt, "<|im_start|>%s\n%s<|im_end|>\n", m.Role, m.Content)
	}
	prompt.WriteString("<|im_start|>assistant\n")
	j, err := c.engine.submit(r.Context(), prompt.String(), cmp.Or(in.MaxTokens, 128), timer)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(ch choice, u *usage) {
		data, _ := json.Marshal(chunk{c.model, []choice{ch}, u})
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush() // The engine sees a hang-up through the context.
	}
	for piece := range j.pieces {
		send(choice{Delta: message{Content: piece}}, nil)
	}
	if j.finish == "" {
		fmt.Fprint(w, `data: {"error":{"type":"engine_error"}}`+"\n\n")
		return
	}
	send(choice{FinishReason: j.finish}, &usage{j.promptTokens, j.outputTokens})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
