package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// An event is one of the Trace Event Format, which Perfetto and Chrome read.
// Its times are whole microseconds, so that slices nest exactly.
type event struct {
	Name   string     `json:"name"`
	Kind   string     `json:"ph"`
	At     int64      `json:"ts"`
	Length *int64     `json:"dur,omitzero"`
	PID    int        `json:"pid"`
	Track  int        `json:"tid"`
	Args   *eventArgs `json:"args,omitzero"`
}

// The kinds of event.
const (
	nameEvent    = "M"
	sliceEvent   = "X"
	counterEvent = "C"
)

type eventArgs struct {
	Name         string                     `json:"name,omitempty"`
	Value        *float64                   `json:"value,omitzero"`
	ID           string                     `json:"id,omitempty"`
	ParentID     string                     `json:"parent_id,omitempty"`
	StartedAt    string                     `json:"started_at,omitempty"`
	PromptTokens int64                      `json:"prompt_tokens,omitzero"`
	Tokens       int64                      `json:"tokens,omitzero"`
	Outcome      string                     `json:"outcome,omitempty"`
	Status       int                        `json:"status,omitzero"`
	Error        string                     `json:"error,omitempty"`
	Label        string                     `json:"label,omitempty"`
	Attrs        profile.Attrs              `json:"attrs,omitzero"`
	Meta         map[string]json.RawMessage `json:"meta,omitempty"`
}

// A tracer writes events as they come. After an error it writes nothing more.
type tracer struct {
	w   io.Writer
	err error
	// tracks holds the tracks of each name. There are as many as were needed at once.
	tracks     map[string][]*track
	trackCount int
}

// A track is one row of the viewer. Perfetto drops slices on it that overlap without nesting.
type track struct {
	id int
	// freeAt is when its last slice ends.
	freeAt int64
}

func newTracer(w io.Writer, process string) *tracer {
	t := &tracer{w: w, tracks: map[string][]*track{}}
	t.write(`{"displayTimeUnit":"ms","traceEvents":[`+"\n", event{Name: "process_name", Kind: nameEvent, Args: &eventArgs{Name: process}})
	return t
}

func (t *tracer) add(e event) { t.write(",\n", e) }

func (t *tracer) write(before string, e event) {
	if t.err != nil {
		return
	}
	e.PID = 1
	data, err := json.Marshal(e)
	if err != nil {
		t.err = err
		return
	}
	_, t.err = t.w.Write(append([]byte(before), text.SafeJSON(data)...))
}

func (t *tracer) close() error {
	if t.err != nil {
		return t.err
	}
	_, err := io.WriteString(t.w, "\n]}\n")
	return err
}

// slice writes a span of time on the first free track of that name, and returns that track.
func (t *tracer) slice(trackName, name string, from, to int64, args *eventArgs) *track {
	on := t.freeTrack(trackName, from)
	on.freeAt = max(to, from+1)
	t.sliceOn(on, name, from, to, args)
	return on
}

func (t *tracer) freeTrack(name string, at int64) *track {
	tracks := t.tracks[name]
	if i := slices.IndexFunc(tracks, func(on *track) bool { return on.freeAt <= at }); i >= 0 {
		return tracks[i]
	}
	t.trackCount++
	added := &track{id: t.trackCount}
	t.tracks[name] = append(tracks, added)
	t.add(event{Name: "thread_name", Kind: nameEvent, Track: added.id, Args: &eventArgs{Name: name}})
	return added
}

// sliceOn writes a span of time on a given track.
func (t *tracer) sliceOn(on *track, name string, from, to int64, args *eventArgs) {
	length := max(to-from, 0)
	t.add(event{Name: name, Kind: sliceEvent, At: from, Length: &length, Track: on.id, Args: args})
}
