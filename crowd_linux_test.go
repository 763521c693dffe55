package scope_test

import (
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
)

// idleThreads keeps n more threads asleep until the test ends.
func idleThreads(tb testing.TB, n int) {
	release := make(chan struct{})
	var started, ended sync.WaitGroup
	started.Add(n)
	for range n {
		ended.Go(func() {
			// The thread exits with its goroutine, since it is never unlocked.
			runtime.LockOSThread()
			started.Done()
			<-release
		})
	}
	started.Wait()
	tb.Cleanup(func() {
		close(release)
		ended.Wait()
	})
}

// manyMappings splits one mapping into n, by protecting every other page.
func manyMappings(tb testing.TB, n int) {
	page := syscall.Getpagesize()
	memory := testenv.Must(syscall.Mmap(-1, 0, n*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON))
	for i := 0; i < n; i += 2 {
		memory[i*page] = 1
		testenv.Check(syscall.Mprotect(memory[i*page:(i+1)*page], syscall.PROT_READ))
	}
	tb.Cleanup(func() { testenv.Check(syscall.Munmap(memory)) })
}

func idleChildren(tb testing.TB, n int) {
	for range n {
		child := exec.Command("sleep", "600")
		testenv.Check(child.Start())
		tb.Cleanup(func() {
			testenv.Check(child.Process.Kill())
			_ = child.Wait() // It reports the signal.
		})
	}
}

// BenchmarkCrowd shows what scope costs a process that is large in one way. It
// marks five phases a second and is otherwise asleep, so every read is cold. Run
// it with -benchtime 10s.
//
//	µs/phase  the median time that Phase and End together keep their caller
//	%core     the CPU time that the profile adds to the process, from Start on
func BenchmarkCrowd(b *testing.B) {
	for _, c := range []struct {
		name  string
		crowd func(testing.TB)
	}{
		{"none", func(testing.TB) {}},
		{"mappings=50000", func(tb testing.TB) { manyMappings(tb, 50000) }},
		{"children=1000", func(tb testing.TB) { idleChildren(tb, 1000) }},
		{"threads=100", func(tb testing.TB) { idleThreads(tb, 100) }},
		{"threads=1000", func(tb testing.TB) { idleThreads(tb, 1000) }},
		{"threads=4000", func(tb testing.TB) { idleThreads(tb, 4000) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.crowd(b)
			runtime.GC()
			alone := coresDuring(func() {
				for range 5 {
					timeOnePhase() // With no profile open, this only sleeps.
				}
			})
			var p *scope.Profile
			var waits []time.Duration
			profiled := coresDuring(func() {
				p = scope.Start(b.TempDir(), scope.WithGPUs("none"))
				for b.Loop() {
					waits = append(waits, timeOnePhase())
				}
			})
			testenv.Check(p.Stop())

			slices.Sort(waits)
			b.ReportMetric(0, "ns/op") // That would be the sleeps.
			b.ReportMetric(float64(waits[len(waits)/2].Microseconds()), "µs/phase")
			b.ReportMetric(100*(profiled-alone), "%core")
		})
	}
}

func coresDuring(f func()) float64 {
	cpuBefore := testenv.ProcessCPU()
	began := time.Now()
	f()
	return (testenv.ProcessCPU() - cpuBefore).Seconds() / time.Since(began).Seconds()
}

func timeOnePhase() time.Duration {
	const pause = 100 * time.Millisecond
	time.Sleep(pause)
	before := time.Now()
	span := scope.Phase("step")
	opening := time.Since(before)

	time.Sleep(pause)
	before = time.Now()
	span.End()
	return opening + time.Since(before)
}
