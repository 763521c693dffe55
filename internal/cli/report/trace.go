package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// tracePoints keeps every tick of a run of up to ten minutes.
	tracePoints = 1 << 15
	maxRequests = 2000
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

type eventArgs struct {
	Name         string                     `json:"name,omitempty"`
	Value        *float64                   `json:"value,omitzero"`
	PromptTokens int64                      `json:"prompt_tokens,omitzero"`
	Tokens       int64                      `json:"tokens,omitzero"`
	Outcome      string                     `json:"outcome,omitempty"`
	Label        string                     `json:"label,omitempty"`
	Meta         map[string]json.RawMessage `json:"meta,omitempty"`
}

type tracer struct {
	w      io.Writer
	err    error
	tracks map[string][]*track
	last   int // the last track's id
}

// A track holds slices that do not overlap.
type track struct {
	id   int
	free int64
}

func writeTrace(w io.Writer, s *Source) error {
	if len(s.Run.Ranks) > 0 {
		return errors.New("a merged run keeps no times of phases or requests: export each rank")
	}
	c := chart.New(tracePoints)
	var requests []profile.Request
	err := s.scan(func(r profile.Record) {
		if c.Add(r); r.Batch != nil && len(requests) < maxRequests {
			requests = append(requests, r.Batch.Listed...)
		}
	})
	if err != nil {
		return err
	}
	t := &tracer{w: w, tracks: map[string][]*track{}}
	t.write(`{"displayTimeUnit":"ms","traceEvents":[`+"\n", event{Name: "process_name", Kind: "M", Args: &eventArgs{Name: cmp.Or(s.Run.Label, "run")}})
	for _, p := range s.Run.Phases {
		args := &eventArgs{Tokens: p.Tokens, Meta: p.Meta}
		if p.Unfinished {
			args.Outcome = "unfinished"
		}
		t.slice("phases: "+p.Group, p.Name, micros(p.StartS), micros(p.EndS), args)
	}
	t.requests(requests)
	for _, stall := range slices.SortedFunc(slices.Values(s.Run.Diagnosis.Stalls), func(a, b profile.Stall) int { return cmp.Compare(a.AtS, b.AtS) }) {
		t.slice("stalls", "stall: "+stall.Cause, micros(stall.AtS), micros(stall.AtS+stall.GapMS/1e3), nil)
	}
	t.counters(c.View(s.Run.Devices))
	_, err = io.WriteString(w, "\n]}\n")
	return cmp.Or(t.err, err)
}

func micros(s float64) int64 { return int64(math.Round(s * 1e6)) }

func (t *tracer) write(before string, e event) {
	e.PID = 1
	data, err := json.Marshal(e)
	if t.err = cmp.Or(t.err, err); t.err == nil {
		_, t.err = t.w.Write(append([]byte(before), text.SafeJSON(data)...))
	}
}

func (t *tracer) add(e event) { t.write(",\n", e) }

// slice takes the first track of that name which is free. Slices come in the order of their starts.
func (t *tracer) slice(on, name string, from, to int64, args *eventArgs) (id int) {
	i := slices.IndexFunc(t.tracks[on], func(tr *track) bool { return tr.free <= from })
	if i < 0 {
		t.last++
		i, t.tracks[on] = len(t.tracks[on]), append(t.tracks[on], &track{id: t.last})
		t.add(event{Name: "thread_name", Kind: "M", Track: t.last, Args: &eventArgs{Name: on}})
	}
	tr := t.tracks[on][i]
	tr.free = max(to, from+1)
	t.within(tr.id, name, from, to, args)
	return tr.id
}

func (t *tracer) within(track int, name string, from, to int64, args *eventArgs) {
	length := max(to-from, 0)
	t.add(event{Name: name, Kind: "X", At: from, Length: &length, Track: track, Args: args})
}

func (t *tracer) requests(list []profile.Request) {
	slices.SortStableFunc(list, func(a, b profile.Request) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range list {
		on := "requests"
		if r.Upstream {
			on = "upstream"
		}
		start := max(r.Start/1e3, 0) // a request can have been due before the run began
		id := t.slice(on, "request", start, r.End/1e3, &eventArgs{PromptTokens: r.PromptTokens, Tokens: r.OutputTokens, Outcome: r.Outcome, Label: r.Label})
		if r.Chunks > 0 {
			t.within(id, "until the first token", start, r.First/1e3, nil)
		}
		if r.Chunks > 1 {
			t.within(id, "streaming", r.First/1e3, r.Last/1e3, nil)
		}
	}
}

// counters writes a value when it changes, since a viewer holds the last.
func (t *tracer) counters(v *chart.View) {
	for _, p := range v.Panels {
		for _, l := range p.Lines {
			name, last := strings.TrimSuffix(fmt.Sprintf("%s: %s, %s", p.Title, l.Name, p.Unit), ", "), math.NaN()
			for i, value := range l.Peak {
				if value != last && !math.IsNaN(value) {
					t.add(event{Name: name, Kind: "C", At: micros(v.FromS + float64(i)*v.StepS), Args: &eventArgs{Value: &value}})
					last = value
				}
			}
		}
	}
}
