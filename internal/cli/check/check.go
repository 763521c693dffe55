// Package check finds out what scope can measure on this machine. It is the work
// behind "scope check".
//
// It takes a brief profile of its own process and sees which figures that holds,
// so its answers cannot drift away from what the sampler really does. Each answer
// is an [Item].
package check

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// An Item is one thing that can be measured, or cannot.
type Item struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Detail is what was found or, if not OK, what it would take.
	Detail string `json:"detail"`
}

// Run makes the checks, which takes a little over a second.
func Run() ([]Item, error) {
	run, err := briefProfile()
	if err != nil {
		return nil, err
	}
	return items(slices.Concat(hostChecks(run), gpuChecks(run), toolChecks(), []check{quietCheck(run)})), nil
}

func briefProfile() (*profile.Run, error) {
	dir, err := os.MkdirTemp("", "scope-check-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cfg := session.NewConfig(dir)
	cfg.Quiet = true
	cfg.Sampler.GPUs = []string{"all"}
	// Any file will do as a model, to see whether the page cache can be asked about it.
	cfg.Model = filepath.Join(dir, "file")
	if err := os.WriteFile(cfg.Model, []byte("to look for in the page cache"), 0o600); err != nil {
		return nil, err
	}
	s := session.Start(cfg)
	time.Sleep(1100 * time.Millisecond) // A card's energy counter needs a second.
	if err := s.Stop(); err != nil {
		return nil, err
	}
	return s.Report(), nil
}

// A check has the words for both of its outcomes.
type check struct {
	name         string
	ok           bool
	found, needs string
}

func items(checks []check) (list []Item) {
	for _, c := range checks {
		item := Item{Name: c.name, OK: c.ok, Detail: c.needs}
		if c.ok {
			item.Detail = c.found
		}
		list = append(list, item)
	}
	return list
}
