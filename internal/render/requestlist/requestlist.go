// Package requestlist writes requests one by one, as text, JSON Lines or CSV.
//
// It is the output of "scope requests". Package query chooses the requests. A
// list can have millions of them, so every format is written as they come.
package requestlist

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// Formats names the formats.
var Formats = []string{"text", "jsonl", "csv"}

// A Writer writes a list in one format.
type Writer interface {
	// Write adds a request to the list.
	Write(profile.Request) error
	// Close ends the list. It does not close what the list was written to.
	Close() error
}

// NewWriter returns a Writer of the named format.
func NewWriter(w io.Writer, format string) (Writer, error) {
	switch format {
	case "text":
		return &textWriter{to: w}, nil
	case "jsonl":
		return jsonWriter{w}, nil
	case "csv":
		return newCSVWriter(w), nil
	}
	return nil, fmt.Errorf("unknown format %.40q: use one of %s", format, strings.Join(Formats, ", "))
}

type jsonWriter struct{ to io.Writer }

func (w jsonWriter) Write(r profile.Request) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = w.to.Write(append(text.SafeJSON(line), '\n'))
	return err
}

func (jsonWriter) Close() error { return nil }
