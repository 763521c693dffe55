// Package scopetest asserts memory ceilings, the absence of leaks, and token
// timings in tests and benchmarks.
//
// [MaxMemory] and [NoLeak] check one function. They measure resident memory, so
// they see what C, mapped files and child processes take, as well as the Go heap.
//
//	scopetest.MaxMemory(t, 2*scopetest.GiB, func() { model = load(path) })
//	scopetest.NoLeak(t, func() { model.Generate("hello") })
//
// [Start] gives a test a profile of its own, as scope.Start does for a program.
// The test runs its requests, and then asserts on what the profile has seen.
//
//	p := scopetest.Start(t)
//	generate()
//	p.MaxTTFT(99, 500*time.Millisecond)
//	p.NoWorseThan("testdata/baseline.json", "ttft_p99=20%,tokens_per_s=10%")
//
// Memory belongs to the whole process, so the checks of memory fail in a test
// that has called t.Parallel. Where memory cannot be measured, they run the
// function once and skip the test with the reason.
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

func unmeasurable(what, why string) error {
	return fmt.Errorf("%s %w: %s", what, ErrUnmeasurable, why)
}

// failure makes an error of a headline and the details that go beneath it.
func failure(headline string, details ...string) error {
	return errors.New(strings.Join(append([]string{headline}, details...), "\n  "))
}

// An Option changes what a check measures.
type Option struct {
	gpu   bool
	cards []string
}

// OnGPU measures the memory of GPUs in place of the host's, summed over cards
// and over every process on them. cards are as for scope.WithGPUs.
func OnGPU(cards ...string) Option { return Option{gpu: true, cards: slices.Clone(cards)} }

// combine returns one option that does what all of opts do.
func combine(opts []Option) (all Option) {
	for _, o := range opts {
		all.gpu = all.gpu || o.gpu
		all.cards = append(all.cards, o.cards...)
	}
	return all
}

// MaxMemory fails t if resident memory rises by more than limit bytes at any
// moment during f. The failure says what kind of memory grew, and where.
func MaxMemory(t testing.TB, limit int64, f func(), opts ...Option) {
	t.Helper()
	if isParallel(t) {
		t.Error(notInParallel)
		return
	}
	report(t, CheckMemory(limit, f, opts...))
}

// NoLeak runs f repeatedly, and fails t if memory or goroutines keep growing.
// That takes 40 calls if nothing grows, and up to about 6,000 otherwise, so
// that a cache has time to fill.
func NoLeak(t testing.TB, f func(), opts ...Option) {
	t.Helper()
	if isParallel(t) {
		t.Error(notInParallel)
		return
	}
	report(t, CheckLeak(f, opts...))
}

// report skips or fails t according to a check's error.
func report(t testing.TB, err error) {
	t.Helper()
	switch {
	case errors.Is(err, ErrUnmeasurable):
		t.Skip(err)
	case err != nil:
		t.Error(err)
	}
}

// notInParallel is the failure of a memory check in a parallel test. The other
// tests could add to a rise, or hide one.
const notInParallel = "memory belongs to the whole process, so scopetest cannot measure it beside other tests: " +
	"remove t.Parallel from this test and its parents"

// isParallel reports whether t or one of its parents has called t.Parallel.
//
// Package testing tells that in one way only: Setenv panics in such a test. In
// any other, Setenv also forbids a later t.Parallel, which is just what we want.
func isParallel(t testing.TB) (parallel bool) {
	defer func() { parallel = strings.Contains(fmt.Sprint(recover()), "Parallel") }()
	t.Setenv("SCOPETEST", "1")
	return false
}
