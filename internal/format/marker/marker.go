// Package marker is the protocol by which a program tells "scope run" of its
// phases and tokens. docs/markers.md describes it for users.
//
// A marker is one line, appended to the file that SCOPE_MARKERS names. It holds an
// [Event]. In a Go program a [Sender] writes the lines. In scope, [Parse] reads
// them, and package phase applies them to the profile.
//
// A sender may number its lines, so that scope can tell when some were lost.
package marker

import (
	"encoding/json"
	_ "unsafe" // for go:linkname

	"github.com/scope/scope/internal/format/reply"
)

// Variable is the environment variable that holds the file's path.
const Variable = "SCOPE_MARKERS"

// FilePrefix begins the name of a file that scope made. scope holds a lock on
// such a file for as long as it reads it, so a sender can tell when to stop.
const FilePrefix = "scope-markers-"

// MaxLine bounds the bytes in a line.
const MaxLine = 64 << 10

// MaxUnread bounds the bytes that scope has not read yet, in a file that is kept in
// memory. Past it the Go and Python clients act as if the disk were full.
const MaxUnread = 256 << 20

// The kinds of Event.
const (
	Mark  = ""      // ends the last mark, and begins the next
	Begin = "begin" // begins a phase that may overlap others
	Add   = "add"   // gives tokens to such a phase
	End   = "end"   // ends such a phase, or a request

	Request   = "request"   // begins a request
	Admit     = "admit"     // it has left the queue
	Token     = "token"     // tokens of its answer have arrived
	Reasoning = "reasoning" // tokens of its reasoning have arrived
	Usage     = "usage"     // gives the engine's own counts
	Label     = "label"     // gives its label
	Attr      = "attr"      // gives its ID, attributes or status
	Fail      = "fail"      // ends it as a failure
	Cancel    = "cancel"    // ends it because its caller gave up
	Discard   = "discard"   // ends it as if it had never been a request

	Gauge = "gauge" // one reading of the program's own
	Note  = "note"  // a note for the report
	Sync  = "sync"  // says nothing but its number, which shows a loss just before it
	Lost  = "lost"  // lines without numbers may have been lost
	Over  = "over"  // no more lines will come
)

// An Event is one line.
type Event struct {
	// Event is the kind, such as [Begin].
	Event string `json:"event,omitempty"`
	// ID ties the events of one phase or request together.
	ID string `json:"id,omitempty"`
	// T is the time, on the clock of [Now]. Zero means the time of arrival.
	T int64 `json:"t,omitzero"`
	// From names the sender, and Seq numbers its lines from 1. Both are optional.
	From string `json:"from,omitempty"`
	Seq  int64  `json:"seq,omitzero"`

	// Phase, Group and Meta describe a phase. A Mark with no Phase only adds tokens.
	Phase *string                    `json:"phase,omitzero"`
	Group string                     `json:"group,omitempty"`
	Meta  map[string]json.RawMessage `json:"meta,omitempty"`
	// Tokens are added to a phase or a request. On a Usage, and on the event that
	// ends a request, they are its whole output instead.
	Tokens int `json:"tokens,omitzero"`

	// Warmup is for Request alone. Any event of a request may carry the others.
	Warmup          bool              `json:"warmup,omitzero"`
	Prompt          int               `json:"prompt_tokens,omitzero"`
	Cached          *int              `json:"cached_tokens,omitzero"`
	Output          int               `json:"output_tokens,omitzero"`
	ReasoningTokens int               `json:"reasoning_tokens,omitzero"`
	Status          int               `json:"status,omitzero"`
	RequestID       string            `json:"request_id,omitempty"`
	Label           string            `json:"label,omitempty"`
	Attrs           map[string]string `json:"attrs,omitempty"`
	// Error and ErrorKind say why a request failed.
	Error     string `json:"error,omitempty"`
	ErrorKind string `json:"error_kind,omitempty"`

	// Chunk and Facts carry what a Go program's reader of responses has found.
	Chunk *reply.Chunk `json:"chunk,omitzero"`
	Facts *reply.Facts `json:"facts,omitzero"`

	// Name is a label, a gauge's name, a note, or why a request failed.
	Name string `json:"name,omitempty"`
	// Value is a gauge's reading.
	Value *float64 `json:"value,omitzero"`

	// given lists the fields that a parsed line held, and unread those among them
	// that are not known or had a value of the wrong kind.
	given, unread []string
}

// Now returns nanoseconds on the system's monotonic clock, which on Linux is
// CLOCK_MONOTONIC. Unlike the readings of package time, they mean the same in every
// process. The runtime keeps this function for outside use: see go.dev/issue/67401.
//
//go:linkname Now runtime.nanotime
func Now() int64
