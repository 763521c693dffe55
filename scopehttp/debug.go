package scopehttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/render/requestlist"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

// These bound what a reader of Debug can cost the program that it serves.
const (
	// debugPatience is the longest that a question waits for its turn, that a search
	// for requests goes on, and that a reader may take over the answer.
	debugPatience = 15 * time.Second
	// debugRequests is the most requests in one answer.
	debugRequests = 20_000
)

// Debug serves p's report while the program runs. Mount it at any path that ends
// in a slash. "scope report" and "scope requests" take its URL in place of a directory.
//
// It serves a page that keeps itself up to date, and beneath it:
//
//	run.json        the run so far
//	requests.jsonl  the requests that have ended, one on each line
//
// Each takes the parameters from, to and last, which choose a stretch of time as
// the command's flags do. requests.jsonl also takes slowest, sort, failed,
// outcome, id, attr and upstream. Questions about the past are answered one at a
// time, from the recording, and never hold up the requests that are being timed.
//
// Like net/http/pprof, it shows the host's name and the command line to whoever
// can reach it. It also shows each request's ID and attributes.
func Debug(p *scope.Profile) http.Handler {
	return &debugHandler{profile: p, turn: make(chan struct{}, 1)}
}

type debugHandler struct {
	profile *scope.Profile
	// turn is held while the recording is read, so that readers together take one core at most.
	turn chan struct{}
}

// A debugQuestion is what a URL asks for.
type debugQuestion struct {
	file    string
	stretch replay.Range
	filter  query.Filter
	by      string
}

// A debugAnswer is made whole before any of it is sent, so that an error can still set the status.
type debugAnswer struct {
	contentType string
	body        []byte
	notes       []string
}

func (h *debugHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD are served", http.StatusMethodNotAllowed)
		return
	}
	q, err := parseDebugQuestion(r.URL)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	if q.needsRecording() {
		select {
		case h.turn <- struct{}{}:
			// The turn lasts until the answer is sent, so only one large answer is in memory.
			defer func() { <-h.turn }()
		case <-r.Context().Done():
			return
		case <-time.After(debugPatience):
			w.Header().Set("Retry-After", "5")
			http.Error(w, "other questions are being answered; try again", http.StatusServiceUnavailable)
			return
		}
	}

	var answer debugAnswer
	panicked := guard.Call(func() { answer, err = h.answer(r.Context(), q) })
	err = errors.Join(err, panicked)
	switch {
	case errors.Is(err, replay.ErrEmptyRange):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		answer.send(w)
	}
}

func parseDebugQuestion(u *url.URL) (q debugQuestion, err error) {
	params := u.Query()
	q.file = path.Base(u.Path)
	q.by = params.Get("by")
	q.stretch, err = query.DecodeRange(params)
	if err == nil && q.file == query.RequestsFile {
		q.filter, err = query.DecodeFilter(params)
	}
	return q, err
}

// needsRecording is false for the whole run so far, which the profile has in memory.
func (q *debugQuestion) needsRecording() bool {
	return !q.stretch.IsZero() || q.file == query.RequestsFile || q.file == query.RecordsFile
}

func (a *debugAnswer) send(w http.ResponseWriter) {
	// A reader who stalls must not keep the turn. A writer with no deadline leaves that to the server.
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(debugPatience))
	// The connection may be used again, for a stream that lasts longer than that.
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()

	header := w.Header()
	header.Set("Content-Type", a.contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	for _, note := range a.notes {
		header.Add(query.NoteHeader, url.PathEscape(note))
	}
	_, _ = w.Write(a.body) // The reader may have gone.
}

func (h *debugHandler) answer(ctx context.Context, q debugQuestion) (debugAnswer, error) {
	s := (*session.Handle)(h.profile).Session()
	if !q.needsRecording() {
		run := h.profile.Report()
		var view *chart.View
		if s != nil && q.file != store.RunFile {
			view = s.Chart(run)
		}
		return answerWithRun(q, run, view)
	}

	if s == nil {
		return debugAnswer{}, h.profile.Err()
	}
	history, err := s.History()
	if err != nil {
		return debugAnswer{}, err
	}
	defer history.Close()
	switch q.file {
	case query.RequestsFile:
		return answerWithRequests(ctx, history, q)
	case query.RecordsFile:
		return answerWithRecords(history, q)
	}
	return answerWithStretch(history, q)
}

func answerWithRun(q debugQuestion, run *profile.Run, view *chart.View) (debugAnswer, error) {
	if q.file == store.RunFile {
		body, err := store.Marshal(run)
		return debugAnswer{contentType: "application/json", body: body}, err
	}
	body, err := page.RenderBy(run, view, true, q.by)
	return debugAnswer{contentType: "text/html; charset=utf-8", body: body}, err
}

func answerWithStretch(history *replay.History, q debugQuestion) (debugAnswer, error) {
	lines := chart.New(chart.PagePoints)
	lines.BeginAtFirstTick()
	var visit func(profile.Record)
	if q.file != store.RunFile {
		visit = lines.Add
	}
	run, err := history.Run(q.stretch, visit)
	if err != nil {
		return debugAnswer{}, err
	}
	return answerWithRun(q, run, lines.View(run.Devices))
}

// answerWithRecords lets the command draw charts and write CSV, which spares the program that work.
func answerWithRecords(history *replay.History, q debugQuestion) (debugAnswer, error) {
	var body bytes.Buffer
	out := profile.NewWriter(&body)
	var writeErr error
	notes, err := history.Records(q.stretch, func(r profile.Record) {
		if writeErr == nil && r.Batch == nil {
			writeErr = out.Write(r)
		}
	})
	err = errors.Join(err, writeErr, out.Flush())
	return debugAnswer{contentType: "application/gzip", body: body.Bytes(), notes: notes}, err
}

func answerWithRequests(ctx context.Context, history *replay.History, q debugQuestion) (debugAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, debugPatience)
	defer cancel()
	// One more than is listed tells whether there were more.
	if q.filter.Slowest > debugRequests || (q.filter.Slowest == 0 && q.filter.Sort != "") {
		q.filter.Slowest = debugRequests + 1
	}

	var body bytes.Buffer
	list, err := requestlist.NewWriter(&body, "jsonl")
	if err != nil {
		return debugAnswer{}, err
	}
	found := 0
	var writeErr error
	notes, err := query.Select(ctx, history, q.stretch, q.filter, func(r profile.Request) bool {
		found++
		if found > debugRequests {
			return false
		}
		writeErr = list.Write(r)
		return writeErr == nil
	})
	if found > debugRequests {
		notes = append(notes, fmt.Sprintf("a live server lists only the first %d requests; ask for a shorter stretch, or read its directory", debugRequests))
	}
	return debugAnswer{contentType: "application/jsonl", body: body.Bytes(), notes: notes}, errors.Join(err, writeErr)
}
