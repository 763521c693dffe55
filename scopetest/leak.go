package scopetest

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/scope/scope/internal/text"
)

const warmUpCalls = 8

// rounds are the calls between measurements. The first round without growth
// passes the check, so a cache may take 3,000 calls to fill. Each more than
// doubles the total, or a buffer that grows by doubling could seem level.
var rounds = []int{32, 48, 96, 192, 384, 768, 1536, 3072}

// A check that is still growing ends early past either of these.
const (
	maxLeakTime   = 30 * time.Second
	maxLeakGrowth = 512 * MiB
)

// A gauge is one thing that can leak. A round's rise counts if it is over both
// its noise and its allowance for each call.
type gauge struct {
	noise, perCall float64
	read           func(before int64) (int64, error)
	explain        func(perCall float64, calls int) error
}

// CheckLeak is [NoLeak] without a test: it returns the failure.
func CheckLeak(f func(), opts ...Option) error {
	if f == nil {
		return errors.New("scopetest: want a function, got nil")
	}
	f()
	if o := combine(opts); o.gpu {
		c, err := openCards(o)
		if err != nil {
			return err
		}
		defer c.close()
		// Drivers hand out memory 2 MiB at a time.
		return findLeak(f, []gauge{{noise: MiB, read: func(int64) (int64, error) { return c.now() }, explain: func(perCall float64, calls int) error {
			return leaked("GPU memory", text.Bytes(perCall), calls)
		}}})
	}
	return findLeak(f, hostGauges())
}

func leaked(what, perCall string, calls int, more ...string) error {
	return errors.New(strings.Join(append([]string{fmt.Sprintf("%s grew by %s a call, and had not stopped after %d calls", what, perCall, calls)}, more...), "\n  "))
}

// hostGauges are in order of blame: goroutines hold heap, and the heap is resident.
func hostGauges() []gauge {
	live, reader := readAllocations(true), newGoReader()
	return []gauge{{
		noise: 1, perCall: 1.0 / 64, read: settledGoroutines,
		explain: func(perCall float64, calls int) error {
			return leaked("the number of goroutines", text.Cores(perCall), calls, commonestStack()...)
		},
	}, {
		noise: 16 * KiB, perCall: 256,
		read: func(int64) (int64, error) {
			settle()
			return reader.read().live, nil
		},
		explain: func(perCall float64, calls int) error {
			return leaked("the Go heap", text.Bytes(perCall), calls, live.top()...)
		},
	}, {
		noise: 512 * KiB, perCall: 4 * KiB,
		read: func(int64) (int64, error) {
			bytes, err := resident()
			if err != nil {
				err = unmeasurable("resident memory", err)
			}
			return bytes, err
		},
		explain: func(perCall float64, calls int) error {
			// The race detector keeps a little for each goroutine and lock that it has seen.
			if raceDetector && perCall < 32*KiB {
				return unmeasurable("resident memory", "it keeps growing a little, but the race detector's own memory may account for that")
			}
			return leaked("memory outside the Go heap (C, mmap)", text.Bytes(perCall), calls)
		},
	}}
}

func findLeak(f func(), gauges []gauge) error {
	last, calls, spent := make([]int64, len(gauges)), 1, budget()
	var failure func() error
	for i, n := range append([]int{warmUpCalls - 1}, rounds...) {
		done, cut := 0, false
		for ; done < n && !cut; cut = done >= 2 && spent(i > 1 && done >= rounds[0]) {
			f()
			done++
		}
		calls, failure = calls+done, nil
		for j, g := range gauges {
			now, err := g.read(last[j])
			if err != nil {
				return err
			}
			if rise := float64(now - last[j]); failure == nil && rise > max(g.noise, g.perCall*float64(done)) {
				failure = func() error { return g.explain(rise/float64(done), calls) }
			}
			last[j] = now
		}
		if i > 0 && (failure == nil || cut) {
			break
		}
	}
	if failure == nil {
		return nil
	}
	return failure()
}

// budget returns a function that reports whether a check has lost too much
// memory to go on or, if timed, has taken too long.
func budget() (spent func(timed bool) bool) {
	start := time.Now()
	base, _ := resident() // without it, only time counts
	grown := func() bool {
		now, _ := resident()
		return now-base > maxLeakGrowth
	}
	return func(timed bool) bool {
		if timed && time.Since(start) > maxLeakTime {
			return true
		}
		if !grown() {
			return false
		}
		settle() // it may be garbage
		return grown()
	}
}

// settledGoroutines gives those that are on their way out 100 ms to go.
func settledGoroutines(before int64) (int64, error) {
	runtime.Gosched()
	for wait := 100 * time.Microsecond; before > 0 && int64(runtime.NumGoroutine()) > before && wait < 100*time.Millisecond; wait *= 2 {
		time.Sleep(wait)
	}
	return int64(runtime.NumGoroutine()), nil
}

// commonestStack returns where most goroutines are: the profile lists that first.
func commonestStack() (lines []string) {
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 1) // a strings.Builder takes everything
	first, _, _ := strings.Cut(dump.String(), "\n\n")
	for line := range strings.Lines(first) {
		if f := strings.Fields(line); len(f) == 4 && f[0] == "#" && len(lines) < 5 {
			name, _, _ := strings.Cut(f[2], "+")
			lines = append(lines, fmt.Sprintf("most are in %s, at %s", name, f[3]))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = strings.Replace(lines[i], "most are in", "  called by", 1)
	}
	return lines
}
