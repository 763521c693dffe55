// Package sweep runs a grid of cases, with one profile for each: it is the
// work of "scope sweep".
package sweep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
)

// Options say how a sweep runs.
type Options struct {
	Dir string
	// Retry runs again what failed before.
	Retry bool
	// Tell takes a line of progress.
	Tell func(string)
}

// A Sweep is a spec, and the results that it has so far.
type Sweep struct {
	*Spec
	Options
	results  map[*Case][]*Result
	tooLarge []*Case
}

// ErrInterrupted means that the sweep was cut short. What finished is kept.
var ErrInterrupted = errors.New("interrupted; the same command goes on from here")

// Run runs each case that has no result in the directory yet. Repeats come in
// rounds, so that a drift of the machine falls on all cases alike. The Sweep is
// nil if nothing could start.
func Run(ctx context.Context, spec *Spec, opts Options) (*Sweep, error) {
	dir, err := store.Lock(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer dir.Release()
	s := &Sweep{Spec: spec, Options: opts, results: map[*Case][]*Result{}}
	resolved, err := yaml.Marshal(spec.masked())
	if err == nil {
		err = store.WriteFile(filepath.Join(s.Dir, specFile), resolved)
	}
	if err != nil {
		return nil, err
	}
	s.loadResults()
	table, err := s.startCSV()
	if err != nil {
		return nil, err
	}
	err = s.rounds(ctx, table)
	return s, errors.Join(err, table.close(), s.writePage())
}

func (s *Sweep) rounds(ctx context.Context, table *csvFile) error {
	for repeat := 1; repeat <= s.Repeats; repeat++ {
		for i, c := range s.Cases {
			if slices.ContainsFunc(s.results[c], func(r *Result) bool { return r.Repeat == repeat }) {
				continue
			}
			progress := fmt.Sprintf("[%d/%d] %s", (repeat-1)*len(s.Cases)+i+1, s.Repeats*len(s.Cases), c.Name)
			r, err := s.result(ctx, c, repeat, progress)
			if err != nil {
				return err
			}
			s.add(c, r)
			s.Tell(progress + ": " + r.line())
			for _, line := range r.LogTail[max(len(r.LogTail)-shownLines, 0):] {
				s.Tell("  | " + line)
			}
			if err := table.add(c, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sweep) result(ctx context.Context, c *Case, repeat int, progress string) (*Result, error) {
	if i := slices.IndexFunc(s.tooLarge, func(other *Case) bool { return s.covers(c, other) }); i >= 0 {
		return &Result{Repeat: repeat, Status: Skipped, Reason: s.tooLarge[i].Name + " ran out of memory"}, nil
	}
	if ctx.Err() != nil {
		return nil, ErrInterrupted
	}
	s.Tell(progress)
	dir := s.runDir(c, repeat)
	r, err := (&trial{Case: c, dir: dir, tell: s.Tell}).run(ctx)
	if err != nil {
		return nil, err
	}
	r.Repeat, r.Digest = repeat, c.digest
	return r, r.save(dir)
}

func (s *Sweep) add(c *Case, r *Result) {
	if s.results[c] = append(s.results[c], r); r.Status == OutOfMemory {
		s.tooLarge = append(s.tooLarge, c)
	}
}

func (s *Sweep) runDir(c *Case, repeat int) string {
	return filepath.Join(s.Dir, c.Name, "run-"+strconv.Itoa(repeat))
}

// Err returns why the sweep as a whole failed. Running out of memory is an answer, unless nothing fitted.
func (s *Sweep) Err() error {
	counts := map[Status]int{}
	for _, results := range s.results {
		for _, r := range results {
			counts[r.Status]++
		}
	}
	switch {
	case counts[Failed] > 0:
		return fmt.Errorf("%s failed; --retry runs them again", text.Count(counts[Failed], "run"))
	case counts[OK] == 0:
		return errors.New("no case fitted in memory")
	}
	return nil
}

// Hold starts a case's server, and profiles it with no load until ctx ends.
func Hold(ctx context.Context, c *Case, opts Options) error {
	held := *c
	held.Window, held.Timeout = nil, 0
	r, err := (&trial{Case: &held, dir: filepath.Join(opts.Dir, "held"), tell: opts.Tell, hold: true}).run(ctx)
	if errors.Is(err, ErrInterrupted) {
		return nil
	}
	if err == nil {
		for _, line := range r.LogTail {
			opts.Tell("  | " + line)
		}
		err = errors.New(r.line())
	}
	return err
}
