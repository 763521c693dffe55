package report

import (
	"context"
	"strings"

	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

// An origin is where a run comes from: its files, or the server that is recording it.
type origin interface {
	// Run returns a stretch with its diagnosis. visit, unless it is nil, gets its records.
	Run(stretch replay.Range, visit func(profile.Record)) (*profile.Run, error)
	// Select passes yield the requests that the filter wants. The notes say what they may lack.
	Select(stretch replay.Range, filter query.Filter, yield func(profile.Request) bool) (notes []string, err error)
	// HasRecording reports whether there are records and requests to give.
	HasRecording() bool
	// NeedsSaving reports whether the run has ended without a final run.json.
	NeedsSaving() bool
	Close()
}

// IsURL reports whether a run's name is the address of a live server, and not a path.
func IsURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// openOrigin opens a path or a URL. maxDetail is as in [replay.History].
func openOrigin(name string, maxDetail int64) (origin, error) {
	if IsURL(name) {
		return newServer(name)
	}
	history, err := replay.Open(name)
	if err != nil {
		return nil, err
	}
	history.MaxDetail = maxDetail
	return files{history}, nil
}

// files is a run on disk.
type files struct{ *replay.History }

func (f files) Select(stretch replay.Range, filter query.Filter, yield func(profile.Request) bool) ([]string, error) {
	return query.Select(context.Background(), f.History, stretch, filter, yield)
}

func (f files) NeedsSaving() bool { return f.Replayed() }

// Load returns a stretch of the run at a path or URL. It writes nothing.
func Load(name string, stretch replay.Range) (*profile.Run, error) {
	from, err := openOrigin(name, 0)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return from.Run(stretch, nil)
}
