// Package query describes the questions that people ask of a run: which stretch
// of time, and which requests.
//
// The same question can come from the flags of "scope requests" or from the
// address of a live scopehttp.Debug. This package checks it, carries it in a URL,
// and picks the requests that answer it, so both ways give the same answer.
// Package replay does the reading.
package query

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/scope/scope/internal/store/replay"
)

// The names of what scopehttp.Debug serves, beside its page and run.json.
const (
	// RequestsFile holds the requests of a [Filter], one on each line.
	RequestsFile = "requests.jsonl"
	// RecordsFile holds a stretch's records, in the format of a recording.
	RecordsFile = "records.jsonl.gz"
	// NoteHeader is sent once for each note that goes with those, escaped as in a URL.
	NoteHeader = "Scope-Note"
)

// ParseRange reads a stretch of time as people type it. Any of the three may be empty.
func ParseRange(from, to, last string) (replay.Range, error) {
	var r replay.Range
	var err error
	if from != "" {
		r.From, err = replay.ParseMoment(from)
		if err != nil {
			return r, fmt.Errorf("from: %w", err)
		}
	}
	if to != "" {
		r.To, err = replay.ParseMoment(to)
		if err != nil {
			return r, fmt.Errorf("to: %w", err)
		}
	}
	if last == "" {
		return r, nil
	}
	if from != "" {
		return r, errors.New("from and last both say where the stretch begins: give one of them")
	}
	r.Last, err = time.ParseDuration(last)
	if err != nil || r.Last <= 0 {
		return r, fmt.Errorf("last takes a length of time such as 90s, 5m or 24h, not %.40q", last)
	}
	return r, nil
}

// DecodeRange reads what EncodeRange wrote, or what someone typed in its place.
func DecodeRange(values url.Values) (replay.Range, error) {
	return ParseRange(values.Get("from"), values.Get("to"), values.Get("last"))
}

// EncodeRange returns the parameters of a URL that asks for r.
func EncodeRange(r replay.Range) url.Values {
	values := url.Values{}
	if r.From != (replay.Moment{}) {
		values.Set("from", r.From.String())
	}
	if r.To != (replay.Moment{}) {
		values.Set("to", r.To.String())
	}
	if r.Last > 0 {
		values.Set("last", r.Last.String())
	}
	return values
}
