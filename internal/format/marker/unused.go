package marker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
)

// An UnusedError means that a line was applied, but without some of its fields.
type UnusedError struct {
	// Reasons has a clause for each of those fields.
	Reasons []string
}

func (e *UnusedError) Error() string { return strings.Join(e.Reasons, ", and ") }

// A LossError means that a line's number shows that lines before it never came.
// The line itself was read as usual.
type LossError struct {
	// Lines is how many are missing.
	Lines int64
}

func (e *LossError) Error() string {
	return "scope did not get " + text.Count(e.Lines, "line") + " before it"
}

// everyEvent lists the fields that mean something on any line.
var everyEvent = []string{"event", "t", "from", "seq"}

// everyRequestEvent lists those that mean something on any event of a request.
var everyRequestEvent = []string{
	"id", "request_id", "label", "attrs", "status", "facts",
	"prompt_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "total_tokens",
	"usage", "prompt_tokens_details", "completion_tokens_details", "input_tokens_details", "output_tokens_details",
}

// requestFields lists what else each event of a request takes.
var requestFields = map[string][]string{
	Request:   {"warmup"},
	Admit:     {},
	Token:     {"tokens", "chunk"},
	Reasoning: {"tokens"},
	Usage:     {"tokens"},
	Label:     {"name"},
	Attr:      {},
	End:       {"tokens", "error", "error_kind"},
	Fail:      {"tokens", "error", "error_kind", "name"},
	Cancel:    {"tokens"},
	Discard:   {},
}

// otherFields lists what each of the other events takes.
var otherFields = map[string][]string{
	Mark:  {"phase", "group", "tokens", "meta"},
	Begin: {"id", "phase", "group", "tokens", "meta"},
	Add:   {"id", "tokens"},
	End:   {"id", "tokens"},
	Gauge: {"name", "value"},
	Note:  {"name"},
	Sync:  {},
	Lost:  {},
	Over:  {},
}

// CheckKind returns an error if e is not of a known kind.
func (e *Event) CheckKind() error {
	switch {
	case requestFields[e.Event] != nil || otherFields[e.Event] != nil:
		return nil
	case plainWord.MatchString(e.Event):
		return fmt.Errorf("event %q is not known", e.Event)
	}
	return errors.New("its event is not known")
}

// Unused returns an [UnusedError] if the line that e came from had fields that
// mean nothing on it. ofRequest says whether its id is that of a request.
func (e *Event) Unused(ofRequest bool) error {
	reasons := slices.Clone(e.unread)
	for _, field := range e.given {
		if !e.takes(field, ofRequest) {
			reasons = append(reasons, fmt.Sprintf("%q means nothing on %s", field, e.describe(ofRequest)))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	const most = 3 // A line can have thousands of fields.
	return &UnusedError{Reasons: reasons[:min(len(reasons), most)]}
}

func (e *Event) takes(field string, ofRequest bool) bool {
	switch {
	case slices.Contains(everyEvent, field):
		return true
	case ofRequest:
		return slices.Contains(everyRequestEvent, field) || slices.Contains(requestFields[e.Event], field)
	case e.beginsNoMark():
		return field == "phase" || field == "tokens"
	}
	return slices.Contains(otherFields[e.Event], field)
}

func (e *Event) beginsNoMark() bool { return e.Event == Mark && (e.Phase == nil || *e.Phase == "") }

func (e *Event) describe(ofRequest bool) string {
	switch {
	case e.beginsNoMark():
		return "a line that begins no phase"
	case e.Event == Mark:
		return "a mark"
	case !ofRequest && e.ID != "":
		return fmt.Sprintf("a phase's %q event", e.Event)
	}
	return fmt.Sprintf("the event %q", e.Event)
}
