package report

import (
	"errors"
	"io"

	"github.com/scope/scope/internal/render/anonymous"
	"github.com/scope/scope/internal/render/requestlist"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/profile"
)

// ErrNoSuchID is returned when no request that is kept has the ID that was asked for.
var ErrNoSuchID = errors.New("no request with that ID is kept; a request is recorded once it has ended")

// WriteRequests lists the requests of the run at a path or URL. Of the options it
// uses Format, which is one of [requestlist.Formats], Stretch, Anonymize and Tell.
func WriteRequests(w io.Writer, name string, filter query.Filter, opts Options) error {
	if err := filter.Check(); err != nil {
		return err
	}
	list, err := requestlist.NewWriter(w, opts.Format)
	if err != nil {
		return err
	}
	from, err := openOrigin(name, 0)
	if err != nil {
		return err
	}
	s := &Source{opts: opts, origin: from}
	defer s.close()

	if opts.Anonymize {
		// The filter learns from the run which names to leave out.
		run, err := from.Run(opts.Stretch, nil)
		if err != nil {
			return err
		}
		s.filter = anonymous.Apply(run)
	}

	listed := 0
	var writeErr error
	notes, err := from.Select(opts.Stretch, filter, func(r profile.Request) bool {
		s.filter.Request(&r)
		listed++
		writeErr = list.Write(r)
		return writeErr == nil
	})
	if err := errors.Join(err, writeErr); err != nil {
		return err
	}
	s.tell(notes...)
	if listed == 0 && filter.ID != "" {
		return ErrNoSuchID
	}
	if listed == 0 {
		s.tell("no request matches")
	}
	return list.Close()
}
