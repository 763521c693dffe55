// Package sweep runs a grid of cases, with one profile for each. It is the work
// behind "scope sweep".
//
// A spec is the YAML file that describes the sweep. Its grid lists parameters and
// their values, and each combination of values is a case. [Read] checks the spec
// and works every case out in full, so that a mistake shows before anything runs.
//
// [Run] then makes a trial of each case, once for each repeat. A trial starts the
// case's command through package procprofile and, if that is a server, sends it
// requests through package loadgen. How the trial ended is its [Result], which is
// saved beside its profile. A later sweep in the same directory keeps those
// results, and runs only what is missing.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
)

// The files of a sweep.
const (
	specFile = "resolved.yaml"
	csvName  = "results.csv"
	pageFile = "sweep.html"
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
	results map[*Case][]*Result
	// tooLarge are the cases that ran out of memory. Larger ones are skipped.
	tooLarge []*Case
}

// ErrInterrupted means that the sweep was cut short. What finished is kept.
var ErrInterrupted = errors.New("interrupted; the same command goes on from here")

// Run runs each case that has no result in the directory yet. The Sweep is nil if
// nothing could start.
func Run(ctx context.Context, spec *Spec, opts Options) (*Sweep, error) {
	dir, err := store.Lock(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer dir.Release()
	s := &Sweep{Spec: spec, Options: opts, results: map[*Case][]*Result{}}
	s.loadResults()
	if err := spec.writeResolved(filepath.Join(s.Dir, specFile)); err != nil {
		return nil, err
	}
	table, err := s.startCSV()
	if err != nil {
		return nil, err
	}
	err = s.rounds(ctx, table)
	return s, errors.Join(err, table.close(), s.writePage())
}

// rounds runs every case once before it repeats any, so that a drift of the
// machine's speed falls on all cases alike.
func (s *Sweep) rounds(ctx context.Context, table *csvFile) error {
	position := 0
	for repeat := 1; repeat <= s.Repeats; repeat++ {
		for _, c := range s.Cases {
			position++
			if s.hasResult(c, repeat) {
				continue
			}
			progress := fmt.Sprintf("[%d/%d] %s", position, s.Repeats*len(s.Cases), c.Name)
			r, err := s.runOrSkip(ctx, c, repeat, progress)
			if err != nil {
				return err
			}
			s.add(c, r)
			s.Tell(progress + ": " + r.line())
			r.tellLog(s.Tell, shownLines)
			if err := table.add(c, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sweep) hasResult(c *Case, repeat int) bool {
	return slices.ContainsFunc(s.results[c], func(r *Result) bool { return r.Repeat == repeat })
}

func (s *Sweep) runOrSkip(ctx context.Context, c *Case, repeat int, progress string) (*Result, error) {
	for _, smaller := range s.tooLarge {
		if s.covers(c, smaller) {
			return &Result{Repeat: repeat, Status: Skipped, Reason: smaller.Name + " ran out of memory"}, nil
		}
	}
	if ctx.Err() != nil {
		return nil, ErrInterrupted
	}
	s.Tell(progress)
	t := &trial{Case: c, dir: s.runDir(c, repeat), tell: s.Tell}
	r, err := t.run(ctx)
	if err != nil {
		return nil, err
	}
	r.Repeat = repeat
	r.Digest = c.digest
	return r, r.save(t.dir)
}

func (s *Sweep) add(c *Case, r *Result) {
	s.results[c] = append(s.results[c], r)
	if r.Status == OutOfMemory {
		s.tooLarge = append(s.tooLarge, c)
	}
}

func (s *Sweep) runDir(c *Case, repeat int) string {
	return filepath.Join(s.Dir, c.Name, "run-"+strconv.Itoa(repeat))
}

// Err returns why the sweep as a whole failed. Running out of memory is an answer
// and no failure, unless nothing fitted.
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
	held.Window = nil
	held.Timeout = 0
	t := &trial{Case: &held, dir: filepath.Join(opts.Dir, "held"), tell: opts.Tell, hold: true}
	r, err := t.run(ctx)
	if errors.Is(err, ErrInterrupted) {
		return nil // That is how a hold should end.
	}
	if err != nil {
		return err
	}
	r.tellLog(opts.Tell, heldLines)
	return errors.New(r.line())
}
