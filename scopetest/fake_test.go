package scopetest_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// A fakeT records how a check ends, without failing the real test.
type fakeT struct {
	testing.TB
	failed, skipped bool
	log             strings.Builder
	cleanups        []func()
}

func (t *fakeT) Log(args ...any)                 { t.Logf("%s", fmt.Sprint(args...)) }
func (t *fakeT) Logf(format string, args ...any) { fmt.Fprintf(&t.log, format+"\n", args...) }
func (t *fakeT) Error(args ...any)               { t.Errorf("%s", fmt.Sprint(args...)) }
func (t *fakeT) Failed() bool                    { return t.failed }
func (t *fakeT) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }

func (t *fakeT) Errorf(format string, args ...any) {
	t.failed = true
	t.Logf(format, args...)
}

func (t *fakeT) FailNow() {
	t.failed = true
	runtime.Goexit()
}

func (t *fakeT) Skip(args ...any) {
	t.skipped = true
	t.Log(args...)
	runtime.Goexit()
}

// try runs a test body as package testing would: on a goroutine that it may end,
// and with its cleanups in reverse order.
func try(t testing.TB, body func(testing.TB)) *fakeT {
	fake := &fakeT{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { body(fake) })
	wg.Wait()
	for _, cleanup := range slices.Backward(fake.cleanups) {
		cleanup()
	}

	_, dir, kept := strings.Cut(fake.log.String(), "details: scope report ")
	if kept {
		dir, _, _ = strings.Cut(dir, "\n")
		if _, err := os.Stat(dir + "/run.json"); err != nil {
			t.Fatalf("the failure's files were not kept: %v", err)
		}
		testenv.Check(os.RemoveAll(dir))
	}
	return fake
}

// expect checks that the body passed or, given parts of a message, failed with them.
func (t *fakeT) expect(parts ...string) {
	t.Helper()
	ok := t.failed == (len(parts) > 0) && !t.skipped
	for _, part := range parts {
		ok = ok && strings.Contains(t.log.String(), part)
	}
	if !ok {
		t.TB.Errorf("failed: %v, skipped: %v; want a failure that mentions %q:\n%s", t.failed, t.skipped, parts, &t.log)
	}
}
