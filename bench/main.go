// Bench measures what scope costs beside its peers, and prints the tables of
// docs/cost.md. Run it on a quiet machine: go run .
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var (
	rounds = flag.Int("rounds", 5, "how often to measure each; the tables give medians")
	length = flag.Duration("length", 4*time.Second, "how long a sampling loop runs in each round; a call runs for a quarter of that")
	python = flag.String("python", "python3", "a Python with psutil; without one, that row is left out")
	only   = flag.String("only", "", "print just the table of `goals`, calls, loops or lifecycle")
	child  = flag.String("child", "", "run one sampling loop, and print its CPU time")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *child != "" {
		runSampler(*child)
		return
	}
	fmt.Printf("%s on %d cores\n", runtime.Version(), runtime.GOMAXPROCS(0))
	tables := []struct {
		name  string
		print func()
	}{
		{"goals", printGoals},
		{"calls", printCalls},
		{"loops", printLoops},
		{"lifecycle", printLifecycle},
	}
	for _, table := range tables {
		if *only == "" || *only == table.name {
			fmt.Println()
			table.print()
		}
	}
}

// printHeader begins a table in Markdown.
func printHeader(columns ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

// cpuTime is the whole process's, so that background work and spinning count.
func cpuTime() time.Duration {
	var ts unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &ts))
	return time.Duration(ts.Nano())
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func tempDir() (dir string, remove func()) {
	dir = must(os.MkdirTemp("", "scope-bench-"))
	return dir, func() { check(os.RemoveAll(dir)) }
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
