package scopetest

import (
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/scope/scope/internal/text"
)

// A gauge is one thing that can leak.
type gauge struct {
	// A round's rise counts if it is over noise in all, and over allowance for each call.
	noise, allowance float64
	// read returns the amount now. before is the last amount, or 0 at first.
	read func(before int64) (int64, error)
	// explain words the failure.
	explain func(perCall float64, calls int) error

	// last is the amount after the last round, and lastPerCall its rise for each call in it.
	last        int64
	lastPerCall float64
}

func leaked(what, perCall string, calls int, details ...string) error {
	return failure(fmt.Sprintf("%s grew by %s a call, and had not stopped after %d calls", what, perCall, calls), details...)
}

// hostGauges are in order of blame: goroutines hold heap, and the heap is resident.
func hostGauges() []*gauge { return []*gauge{goroutineGauge(), heapGauge(), residentGauge()} }

func goroutineGauge() *gauge {
	return &gauge{
		noise:     1,
		allowance: 1.0 / 64,
		read:      settledGoroutines,
		explain: func(perCall float64, calls int) error {
			return leaked("the number of goroutines", text.Cores(perCall), calls, commonestStack()...)
		},
	}
}

func heapGauge() *gauge {
	live := readAllocations(liveBytes)
	reader := newGoReader()
	return &gauge{
		noise:     16 * KiB,
		allowance: 256,
		read: func(int64) (int64, error) {
			settle()
			return reader.read().live, nil
		},
		explain: func(perCall float64, calls int) error {
			return leaked("the Go heap", text.Bytes(perCall), calls, live.top()...)
		},
	}
}

// residentGauge must be read after heapGauge, which gives Go's garbage back to the system.
func residentGauge() *gauge {
	return &gauge{
		noise:     512 * KiB,
		allowance: 4 * KiB,
		read: func(int64) (int64, error) {
			bytes, err := resident()
			if err != nil {
				return 0, unmeasurable("resident memory", err.Error())
			}
			return bytes, nil
		},
		explain: func(perCall float64, calls int) error {
			// The race detector keeps a little for each goroutine and lock that it has seen.
			if raceDetector && perCall < 32*KiB {
				return unmeasurable("resident memory", "it keeps growing a little, but the race detector's own memory may account for that")
			}
			return leaked("memory outside the Go heap (C, mmap)", text.Bytes(perCall), calls)
		},
	}
}

func gpuGauge(c *cards) *gauge {
	return &gauge{
		noise: MiB, // Drivers hand out memory 2 MiB at a time.
		read:  func(int64) (int64, error) { return c.now() },
		explain: func(perCall float64, calls int) error {
			return leaked("GPU memory", text.Bytes(perCall), calls)
		},
	}
}

// settledGoroutines counts goroutines. If there are more than before, it first
// gives those that are on their way out about 100 ms to go.
func settledGoroutines(before int64) (int64, error) {
	runtime.Gosched()
	for wait := 100 * time.Microsecond; wait < 100*time.Millisecond; wait *= 2 {
		if before == 0 || int64(runtime.NumGoroutine()) <= before {
			break
		}
		time.Sleep(wait)
	}
	return int64(runtime.NumGoroutine()), nil
}

// commonestStack returns the top frames of the stack that most goroutines share.
func commonestStack() (lines []string) {
	const maxFrames = 5
	var dump strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 1) // A strings.Builder never fails.
	// The profile lists the commonest stack first. A frame reads "# address function+offset file:line".
	first, _, _ := strings.Cut(dump.String(), "\n\n")
	lead := "most are in"
	for line := range strings.Lines(first) {
		fields := strings.Fields(line)
		if len(fields) != 4 || fields[0] != "#" || len(lines) == maxFrames {
			continue
		}
		function, _, _ := strings.Cut(fields[2], "+")
		lines = append(lines, fmt.Sprintf("%s %s, at %s", lead, function, fields[3]))
		lead = "  called by"
	}
	return lines
}
