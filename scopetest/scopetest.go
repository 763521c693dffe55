// Package scopetest asserts memory ceilings, the absence of leaks, and token
// timings in tests. It measures resident memory, so it sees what C, mapped
// files and child processes take, as well as the Go heap.
//
//	scopetest.MaxMemory(t, 2*scopetest.GiB, func() { model = load(path) })
//	scopetest.NoLeak(t, func() { model.Generate("hello") })
//
// Memory belongs to the whole process, so these checks fail in a test that has
// called t.Parallel. Where it cannot be measured, they run the function once
// and skip the test with the reason.
package scopetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Sizes, in bytes.
const (
	KiB = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// ErrUnmeasurable is wrapped by the error of a check that could not be made.
var ErrUnmeasurable = errors.New("cannot be measured here")

func unmeasurable(what string, why any) error {
	return fmt.Errorf("%s %w: %v", what, ErrUnmeasurable, why)
}

// An Option changes what a check measures.
type Option struct {
	gpu   bool
	cards []string
}

// OnGPU measures the memory of GPUs in place of the host's, summed over cards
// and over every process on them. cards are as for scope.WithGPUs.
func OnGPU(cards ...string) Option { return Option{true, slices.Clone(cards)} }

func combine(opts []Option) (all Option) {
	for _, o := range opts {
		all = Option{all.gpu || o.gpu, append(all.cards, o.cards...)}
	}
	return all
}

// MaxMemory fails t if resident memory rises by more than limit bytes at any
// moment during f. The failure says what kind of memory grew, and where.
func MaxMemory(t testing.TB, limit int64, f func(), opts ...Option) {
	t.Helper()
	if alone(t) {
		report(t, CheckMemory(limit, f, opts...))
	}
}

// NoLeak runs f repeatedly, and fails t if memory or goroutines keep growing.
// That takes 40 calls if nothing grows, and up to about 6,000 otherwise, so
// that a cache has time to fill.
func NoLeak(t testing.TB, f func(), opts ...Option) {
	t.Helper()
	if alone(t) {
		report(t, CheckLeak(f, opts...))
	}
}

func report(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrUnmeasurable) {
		t.Skip(err)
	} else if err != nil {
		t.Error(err)
	}
}

// alone fails t if it runs in parallel, when other tests could add to a rise
// or hide one. Setenv is how package testing tells: it refuses there.
func alone(t testing.TB) bool {
	t.Helper()
	parallel := false
	func() {
		defer func() { parallel = strings.Contains(fmt.Sprint(recover()), "Parallel") }()
		t.Setenv("SCOPETEST", "1")
	}()
	if parallel {
		t.Error("scopetest measures the whole process, so it cannot share it with other tests: remove t.Parallel from this test and its parents")
	}
	return !parallel
}
