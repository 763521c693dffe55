// Package marker is the protocol by which a program tells "scope run" of its
// phases and tokens: lines appended to the file that SCOPE_MARKERS names.
package marker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"unicode/utf8"
)

// Variable holds the file's path.
const Variable = "SCOPE_MARKERS"

// MaxLine bounds a line.
const MaxLine = 64 << 10

const maxTokens = 1 << 30

// What an Event can say. The default is a mark.
const (
	Mark      = ""
	Begin     = "begin" // a phase that may overlap others
	Add       = "add"   // tokens to a phase
	End       = "end"   // a phase or a request
	Request   = "request"
	Token     = "token"
	Reasoning = "reasoning"
	Admit     = "admit"
	Usage     = "usage"
	Label     = "label"
	Fail      = "fail"
	Cancel    = "cancel"
	Gauge     = "gauge"
)

// An Event is one line.
type Event struct {
	Event string `json:"event,omitempty"`
	// ID ties the events of one phase or request together.
	ID     string                     `json:"id,omitempty"`
	Phase  *string                    `json:"phase,omitzero"`
	Group  string                     `json:"group,omitempty"`
	Tokens int                        `json:"tokens,omitzero"`
	Meta   map[string]json.RawMessage `json:"meta,omitempty"`
	// T is the time on the system's monotonic clock, in nanoseconds, or 0 for now.
	T json.Number `json:"t,omitempty"`

	Prompt int      `json:"prompt_tokens,omitzero"`
	Warmup bool     `json:"warmup,omitzero"`
	Name   string   `json:"name,omitempty"` // a label, a gauge's name, or why a request failed
	Value  *float64 `json:"value,omitzero"`
}

// Parse reads a line: a phase's bare name, or an Event as JSON. It returns nil
// for a blank one.
func Parse(line []byte) (*Event, error) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	switch {
	case len(line) == 0:
		return nil, nil
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return nil, errors.New("it is not UTF-8 text")
	case line[0] != '{' && bytes.ContainsAny(line, `{}[]"`):
		return nil, errors.New("it is neither a name nor a JSON object")
	case line[0] != '{':
		name := string(line)
		return &Event{Phase: &name}, nil
	}
	// Many languages write a whole number as 12.0.
	var e struct {
		Event
		Tokens float64 `json:"tokens"`
		Prompt float64 `json:"prompt_tokens"`
	}
	if err := json.Unmarshal(line, &e); err != nil {
		return nil, err
	}
	for _, n := range []float64{e.Tokens, e.Prompt} {
		if n != math.Trunc(n) || math.Abs(n) > maxTokens {
			return nil, fmt.Errorf("%v is not a count of tokens", n)
		}
	}
	e.Event.Tokens, e.Event.Prompt = int(e.Tokens), int(e.Prompt)
	return &e.Event, nil
}

// Sender returns a function that appends an event to the file at path. Each
// is one write, so that lines from several processes do not mix.
func Sender(path string) (func(Event), error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe could block the program
		return nil, errors.New(path + " is not a file")
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return func(e Event) {
		if line, err := json.Marshal(e); err == nil {
			_, _ = f.Write(append(line, '\n')) // the program goes on without its profile
		}
	}, nil
}
