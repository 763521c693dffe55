package scope_test

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var (
	kills  = flag.Int("kills", 3, "how often TestKilledAtRandom kills")
	cycles = flag.Int("cycles", 30, "how often TestCyclesLeakNothing starts and stops")
)

func init() {
	// It fills its disk limit in under a second, and stops and starts anew, so that a
	// kill can land in any of those.
	programs["churn"] = func(args []string) {
		for round := 0; ; round++ {
			p := scope.Start(args[0], scope.WithRates(1000, 100), scope.WithDiskLimit(1<<20))
			fmt.Println("started")
			// Short runs and long ones take turns.
			end := time.Now().Add(time.Duration(50+round%2*1500) * time.Millisecond)
			for i := 0; time.Now().Before(end); i++ {
				span := scope.Phase("group "+strconv.Itoa(i%100), scope.Tokens(1))
				timer := scope.NewTokenTimer()
				timer.Token()
				timer.End()
				span.End()
			}
			p.Stop()
		}
	}
}

func TestKilledAtRandom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seen := map[string]int{}
	for range *kills {
		dir := t.TempDir()
		cmd := testenv.Child(t, "churn", dir)
		out := bufio.NewReader(testenv.Must(cmd.StdoutPipe()))
		testenv.Check(cmd.Start())
		testenv.Must(out.ReadString('\n'))
		after := time.Duration(random.Float64() * []float64{150e6, 1800e6}[random.IntN(2)])
		time.Sleep(after)
		testenv.Check(cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill

		// The next Start may have moved it, and not yet written its own.
		if info, err := os.Stat(filepath.Join(dir, store.RecordingFile)); err != nil || info.Size() == 0 {
			dir = filepath.Join(dir, "previous")
			seen["between runs"]++
		}
		source, err := report.Open(dir, func(string) {})
		if err != nil {
			t.Fatalf("killed after %v: %v", after, err)
		}
		validate(t, testenv.Must(os.ReadFile(filepath.Join(dir, store.RunFile))))
		if status := source.Run.Status; status != profile.StatusInterrupted && status != profile.StatusOK {
			t.Errorf("killed after %v, its status is %s", after, status)
		}
		for _, err := range scope.Requests(dir) {
			if err != nil {
				t.Errorf("killed after %v, its requests give %v", after, err)
			}
		}
		seen[fmt.Sprint(source.Run.Status, " with files: ", len(store.Recordings(dir)))]++
	}
	t.Log(seen)
}

func scopesGoroutines() (stacks []string) {
	buf := make([]byte, 1<<22)
	for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
		if strings.Contains(stack, "created by "+module) {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

func TestCyclesLeakNothing(t *testing.T) {
	if os.Getenv("ALONE") == "" { // other tests leave hung gauges behind, on purpose
		cmd := testenv.RerunCommand(t, "ALONE=1")
		cmd.Args = append(cmd.Args, fmt.Sprint("-cycles=", *cycles))
		testenv.Rerun(t, cmd)
		return
	}
	dir := t.TempDir()
	cycle := func(i int) {
		p := scope.Start(filepath.Join(dir, strconv.Itoa(i%50)), scope.WithExactPeaks())
		scope.Gauge("g", func() float64 { return 1 })
		scope.Phase("open")
		scope.NewTokenTimer().Token()
		testenv.Check(p.Stop())
	}
	descriptors := func() int { return len(testenv.Must(os.ReadDir("/proc/self/fd"))) }
	cycle(0)
	before := descriptors()
	heap := testenv.LiveHeap()
	for i := range *cycles {
		cycle(i)
	}
	// A goroutine that has signalled its end may still be on its way out.
	for deadline := time.Now().Add(10 * time.Second); scopesGoroutines() != nil && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	left := scopesGoroutines()
	after := descriptors()
	grown := testenv.LiveHeap() - heap
	t.Logf("the heap grew by %d bytes", grown)
	if left != nil || after != before || grown > mib {
		t.Errorf("descriptors went from %d to %d, and these are left:\n%s", before, after, strings.Join(left, "\n\n"))
	}
}

func TestTenMillionTokensAndHalfAMillionNames(t *testing.T) {
	testenv.NoRace(t)
	const workers, names, tokensEach = 8, 500_000, 20
	const heapLimit = 16 * mib
	before := testenv.LiveHeap()
	var peak int64
	run := measure(t, func(p *scope.Profile) {
		const round = names / 25
		for from := 0; from < names; from += round {
			var all sync.WaitGroup
			for w := range workers {
				all.Go(func() {
					for i := from + w; i < from+round; i += workers {
						span := scope.Phase("request "+strconv.Itoa(i), scope.Tokens(tokensEach))
						timer := scope.NewTokenTimer()
						tokens(timer)(tokensEach)
						timer.End()
						span.End()
					}
				})
			}
			// Garbage made during a collection would count as live. So the workers must
			// have ended, and Report waits for scope to take in what they did.
			all.Wait()
			p.Report()
			peak = max(peak, testenv.LiveHeap()-before)
		}
	})
	var count, counted int64
	for _, g := range run.Groups {
		count += g.Count
		counted += *g.Tokens
	}
	t.Logf("the heap rose by %.1f MiB", float64(peak)/mib)
	if peak > heapLimit || count != names || counted != 1e7 || run.Throughput.OutputTokens != 1e7 {
		t.Errorf("%d phases had %d tokens, and the timers %d", count, counted, run.Throughput.OutputTokens)
	}
}

func TestPhasesFromManyGoroutinesAreAllCounted(t *testing.T) {
	const workers, each = 16, 20_000
	run := measure(t, func(p *scope.Profile) {
		var all sync.WaitGroup
		for w := range workers {
			all.Go(func() {
				for i := range each {
					span := scope.Phase([]string{"a", "b"}[w%2], scope.Tokens(1))
					span.AddTokens(1)
					if i%5000 == 0 {
						p.Report()
					}
					span.End()
				}
			})
		}
		all.Wait()
	})
	for name, g := range run.Groups {
		if n := int64(workers / 2 * each); g.Count != n || *g.Tokens != 2*n || g.DurationMS.Count != n || g.Open != 0 || g.WallS > run.DurationS || g.BusyS < g.WallS {
			t.Errorf("%s has %+v", name, g)
		}
	}
}
