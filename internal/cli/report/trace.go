package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/profile"
)

// tracePoints keeps every tick of a stretch of up to ten minutes.
const tracePoints = 1 << 15

// writeTrace writes the phases, requests, stalls and readings for Perfetto.
func writeTrace(w io.Writer, s *Source) error {
	if len(s.Run.Ranks) > 0 {
		return errors.New("a merged run keeps no times of phases or requests: export each rank")
	}
	s.tellCoverage()
	t := newTracer(w, cmp.Or(s.Run.Label, "run"))
	t.addPhases(s.Run.Phases)
	if s.origin.HasRecording() {
		if err := t.addRequests(s); err != nil {
			return err
		}
	}
	t.addStalls(s.Run.Diagnosis.Stalls)
	if s.view != nil {
		t.addReadings(s.view)
		t.addUnlistedPhases(s.Run, s.view)
	}
	return t.close()
}

func micros(seconds float64) int64 { return int64(math.Round(seconds * 1e6)) }

func (t *tracer) addPhases(phases []profile.Phase) {
	for _, phase := range phases {
		args := &eventArgs{Tokens: phase.Tokens, Meta: phase.Meta}
		if phase.Unfinished {
			args.Outcome = "unfinished"
		}
		t.slice("phases: "+phase.Group, phase.Name, micros(phase.StartS), micros(phase.EndS), args)
	}
}

func (t *tracer) addRequests(s *Source) error {
	filters := []query.Filter{{}}
	if s.Run.Upstream != nil {
		filters = append(filters, query.Filter{Upstream: true})
	}
	var told []string
	for _, filter := range filters {
		notes, err := s.origin.Select(stretchOf(s.Run), filter, func(r profile.Request) bool {
			s.filter.Request(&r)
			t.addRequest(r)
			return t.err == nil
		})
		if err != nil {
			return err
		}
		told = append(told, notes...)
	}
	slices.Sort(told)
	s.tell(slices.Compact(told)...)
	return nil
}

// addRequest writes a request as a slice, with its waiting and its streaming inside it.
func (t *tracer) addRequest(r profile.Request) {
	args := &eventArgs{
		ID:           r.ID,
		ParentID:     r.ParentID,
		PromptTokens: r.PromptTokens,
		Tokens:       r.OutputTokens,
		Outcome:      r.Outcome,
		Status:       r.Status,
		Error:        r.Error,
		Label:        r.Label,
		Attrs:        r.Attrs,
	}
	if !r.StartedAt.IsZero() {
		args.StartedAt = r.StartedAt.Format(time.RFC3339Nano)
	}
	tracks := "requests"
	if r.Upstream {
		tracks = "upstream"
	}
	// A request can have been due before the run began, but a trace has no negative times.
	at := func(ns int64) int64 { return max(ns/1e3, 0) }

	track := t.slice(tracks, "request", at(r.Start), at(r.End), args)
	if r.Chunks > 0 {
		t.sliceOn(track, "until the first token", at(r.Start), at(r.First), nil)
	}
	if r.Chunks > 1 {
		t.sliceOn(track, "streaming", at(r.First), at(r.Last), nil)
	}
}

func (t *tracer) addStalls(stalls []profile.Stall) {
	inOrder := slices.Clone(stalls)
	slices.SortFunc(inOrder, func(a, b profile.Stall) int { return cmp.Compare(a.AtS, b.AtS) })
	for _, stall := range inOrder {
		t.slice("stalls", "stall: "+stall.Cause, micros(stall.AtS), micros(stall.AtS+stall.GapMS/1e3), nil)
	}
}

func (t *tracer) addReadings(view *chart.View) {
	for _, panel := range view.Panels {
		for _, line := range panel.Lines {
			name := strings.TrimSuffix(fmt.Sprintf("%s: %s, %s", panel.Title, line.Name, panel.Unit), ", ")
			t.addCounter(name, view, line.Peak)
		}
	}
}

// addUnlistedPhases draws a group as the share of the time that it was open, if
// the run does not list all of its phases. Only a run's first ones are listed.
func (t *tracer) addUnlistedPhases(run *profile.Run, view *chart.View) {
	listed := map[string]int64{}
	for _, phase := range run.Phases {
		listed[phase.Group]++
	}
	for _, name := range slices.Sorted(maps.Keys(view.Shares)) {
		if group := run.Groups[name]; group != nil && listed[name] < max(group.Count, 1) {
			t.addCounter("Phases: "+name+", share open", view, view.Shares[name])
		}
	}
}

// addCounter writes a value only when it changes, since a viewer holds the last one.
func (t *tracer) addCounter(name string, view *chart.View, values chart.Values) {
	previous := math.NaN()
	for i, value := range values {
		if value == previous || math.IsNaN(value) {
			continue
		}
		at := micros(view.FromS + float64(i)*view.StepS)
		t.add(event{Name: name, Kind: counterEvent, At: at, Args: &eventArgs{Value: &value}})
		previous = value
	}
}
