package scopetest_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopetest"
)

const (
	MiB   = scopetest.MiB
	limit = 50 * MiB
	over  = 60 * MiB
)

var busy = flag.Bool("busy", false, "keep every core busy during the ceiling tests")

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"spike": func([]string) { testenv.Touch(2 * limit) }, "quiet": func([]string) {}})
}

var sink []byte

// fill allocates and touches memory on the Go heap, and drops it again.
func fill(size int) {
	sink = bytes.Repeat([]byte{1}, size)
	sink = nil
}

func keepCoresBusy(t *testing.T) {
	var stop atomic.Bool
	var wg sync.WaitGroup
	t.Cleanup(func() {
		stop.Store(true)
		wg.Wait()
	})
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for !stop.Load() {
				continue
			}
		})
	}
}

// mapped maps a sparse file of that size.
func mapped(path string, size, flags int) []byte {
	f := testenv.Must(os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644))
	defer f.Close()
	testenv.Check(f.Truncate(int64(size)))
	return testenv.Must(unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED|flags))
}

func TestCeilings(t *testing.T) {
	if *busy {
		keepCoresBusy(t)
	}
	file := filepath.Join(t.TempDir(), "weights")
	for name, c := range map[string]struct {
		before, f func()
		want      []string
		usesHeap  bool
	}{
		"a spike freed at once": {f: func() {
			scope.Phase("calm").End()
			defer scope.Phase("spike").End()
			testenv.Touch(over)()
		}, want: []string{"over the limit of 50.0 MiB", `highest phase: "spike"`, "what grew: other anonymous"}},
		"a touched mapping": {f: func() {
			mem := mapped(file, over, unix.MAP_POPULATE)
			t.Cleanup(func() { testenv.Check(unix.Munmap(mem)) })
		}, want: []string{"what grew: file-backed"}},
		"a child": {f: func() { testenv.Check(testenv.Child(t, "spike").Run()) }, want: []string{"what grew: child processes"}},
		"the Go heap, after garbage": {
			before: func() { fill(200 * MiB) }, f: func() { fill(over) },
			want: []string{"what grew: Go heap", "MiB allocated at ", "checks_linux_test.go:", "(scopetest_test.fill)"},
		},
		"after garbage that finalizers free": {before: func() {
			for range 16 {
				runtime.SetFinalizer(&struct{ free func() }{testenv.Touch(16 * MiB)}, func(m *struct{ free func() }) { m.free() })
			}
		}, f: func() { testenv.Touch(over)() }, want: []string{"over the limit"}},
		"80% outside the heap": {f: func() { testenv.Touch(limit * 8 / 10)() }},
		"80% on the heap":      {f: func() { fill(limit * 8 / 10) }, usesHeap: true},
		"an untouched mapping": {f: func() { testenv.Check(unix.Munmap(mapped(file, scopetest.GiB, 0))) }},
		"a small child":        {f: func() { testenv.Check(testenv.Child(t, "quiet").Run()) }, usesHeap: true},
		"little after 1 GiB":   {before: func() { testenv.Touch(scopetest.GiB)() }, f: func() { fill(MiB) }},
	} {
		t.Run(name, func(t *testing.T) {
			if c.usesHeap {
				testenv.NoRace(t)
			}
			if c.before != nil {
				c.before()
			}
			fake := try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, c.f) })
			if testenv.Race && len(c.want) > 1 {
				c.want = []string{"over the limit"} // its shadow memory blurs the kinds
			}
			fake.expect(c.want...)
		})
	}
}

func TestRaceDetectorNeverCausesAFailure(t *testing.T) {
	fake := try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, func() { fill(limit * 8 / 10) }) })
	if fake.failed || (fake.skipped && !testenv.Race) {
		t.Error(&fake.log)
	}
}

func TestMemoryChecksRefuseAParallelTest(t *testing.T) {
	t.Parallel()
	try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, func() {}) }).expect("remove t.Parallel")
	try(t, func(t testing.TB) { scopetest.NoLeak(t, func() {}) }).expect("remove t.Parallel")
	try(t, func(t testing.TB) { scopetest.Start(t).MaxPeak("total", scopetest.GiB) }).expect("remove t.Parallel")
}

func TestAbruptEndLeavesNothingRunning(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	goroutines := runtime.NumGoroutine()
	try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, t.FailNow) })
	try(t, func(fake testing.TB) {
		defer func() {
			if got := recover(); got != "bang" {
				t.Errorf("recovered %v", got)
			}
		}()
		scopetest.MaxMemory(fake, limit, func() { panic("bang") })
	})
	for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, from %d", runtime.NumGoroutine(), goroutines)
		}
	}
	if files := testenv.Must(os.ReadDir(os.TempDir())); session.Current() != nil || len(files) > 0 {
		t.Errorf("a profile, or its files, stayed: %v", files)
	}
}

func TestChecksNestInsideAProfile(t *testing.T) {
	testenv.NoRace(t)
	try(t, func(t testing.TB) {
		p := scopetest.Start(t)
		scopetest.MaxMemory(t, limit, func() {
			load := scope.Phase("load")
			testenv.Touch(over)()
			load.End()
			scope.Phase("calm").End() // the profile resets the mark here
		})
		p.MaxPeak("load", over)
		p.MaxPeak("calm", over)
	}).expect(`highest phase: "load"`, `"load" peaked at`)
}

func TestLeaks(t *testing.T) {
	const size = 64 * scopetest.KiB
	var kept [][]byte
	var frees []func()
	var buffer bytes.Buffer
	var release chan struct{}
	pool := sync.Pool{New: func() any { return new([MiB]byte) }}
	for name, c := range map[string]struct {
		f    func()
		want []string
	}{
		"on the heap":       {func() { kept = append(kept, make([]byte, size)) }, []string{"the Go heap grew by 64.", "checks_linux_test.go:"}},
		"off the heap":      {func() { frees = append(frees, testenv.Touch(size)) }, []string{"outside the Go heap (C, mmap) grew by 6"}},
		"a goroutine":       {func() { go func(c chan struct{}) { <-c }(release) }, []string{"goroutines grew by 1 a call", "checks_linux_test.go:"}},
		"a doubling buffer": {func() { buffer.Write(make([]byte, size/16)) }, []string{"the Go heap grew"}},
		"200 MiB a call":    {func() { frees = append(frees, testenv.Touch(200*MiB)) }, []string{"(C, mmap) grew by 200 MiB a call", "after 6 calls"}},
		"garbage":           {f: func() { fill(MiB) }},
		"a pool": {f: func() {
			b := pool.Get().(*[MiB]byte)
			b[0]++
			pool.Put(b)
		}},
		"brief goroutines": {f: func() { go time.Sleep(5 * time.Millisecond) }},
		"a cache of 1,000": {f: func() {
			kept = append(kept, bytes.Repeat([]byte{1}, size))
			if len(kept) > 1000 {
				kept[0] = nil
				kept = kept[1:]
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			release = make(chan struct{})
			fake := try(t, func(t testing.TB) { scopetest.NoLeak(t, c.f) })
			for _, free := range frees {
				free()
			}
			close(release)
			if testenv.Race && c.want != nil { // its shadow memory grows with the leak
				kind, _, _ := strings.Cut(c.want[0], " by ")
				c.want = []string{kind}
			}
			kept = nil
			frees = nil
			if !fake.skipped || !testenv.Race || c.want != nil {
				fake.expect(c.want...)
			}
		})
	}
}

func TestOnGPU(t *testing.T) {
	for name, kind := range map[string]fakegpu.Kind{"NVML": fakegpu.NVML, "nvidia-smi": fakegpu.SMI} {
		t.Run(name, func(t *testing.T) {
			fakegpu.Isolate(t, kind, func() {
				m := fakegpu.NewMachine(2)
				used := int64(MiB)
				take := func(bytes int64) func() {
					return func() {
						used += bytes
						m.Set(fakegpu.Card{"memory": used}, fakegpu.Card{"memory": used})
					}
				}
				gpu := scopetest.OnGPU()
				try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, take(30*MiB), gpu) }).expect("GPU memory rose by 60.0 MiB")
				try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, take(30*MiB), scopetest.OnGPU("1")) }).expect()
				try(t, func(t testing.TB) { scopetest.NoLeak(t, take(8*MiB), gpu) }).expect("GPU memory grew by 16.0 MiB a call")
				try(t, func(t testing.TB) { scopetest.NoLeak(t, take(0), gpu) }).expect()
				ran := false
				fake := try(t, func(t testing.TB) { scopetest.MaxMemory(t, limit, func() { ran = true }, scopetest.OnGPU("none")) })
				if !fake.skipped || !ran {
					t.Errorf("with no card: ran %v, skipped %v", ran, fake.skipped)
				}
			})
		})
	}
}

func BenchmarkMaxMemory(b *testing.B) {
	for b.Loop() {
		testenv.Check(scopetest.CheckMemory(limit, func() {}))
	}
}

func BenchmarkNoLeak(b *testing.B) {
	for b.Loop() {
		testenv.Check(scopetest.CheckLeak(func() {}))
	}
}

func TestAParentsCeilingCoversItsSubtests(t *testing.T) {
	testenv.NoRace(t)
	try(t, func(t testing.TB) {
		p := scopetest.Start(t, noGPUs)
		scope.Phase("load").End()
		ceiling := *p.Report().Total.Memory.RSSPeakBytes + limit
		subtest(t, func() {
			defer scope.Phase("load").End()
			testenv.Touch(2 * limit)()
		})
		p.MaxPeak("load", ceiling)
		p.MaxPeak("total", ceiling)
	}).expect(`"load" peaked at`, `"total" peaked at`)
}
