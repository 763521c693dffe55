package sampler

import (
	"runtime/metrics"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// These are positions in goRuntime.samples.
const (
	goObjects = iota
	goLive
	goStacks
	goMapped
	goReleased
	goGoroutines
	goAllocated
	goCycles
	goGC
	goIdleGC
	// goMutexWait comes last so that it can be left out. The runtime adds it up
	// over all of its threads.
	goMutexWait
)

// goRuntime reads runtime/metrics which, unlike ReadMemStats, stops nothing.
type goRuntime struct{ samples []metrics.Sample }

func newGoRuntime() *goRuntime {
	return &goRuntime{[]metrics.Sample{
		goObjects:    {Name: "/memory/classes/heap/objects:bytes"},
		goLive:       {Name: "/gc/heap/live:bytes"},
		goStacks:     {Name: "/memory/classes/heap/stacks:bytes"},
		goMapped:     {Name: "/memory/classes/total:bytes"},
		goReleased:   {Name: "/memory/classes/heap/released:bytes"},
		goGoroutines: {Name: "/sched/goroutines:goroutines"},
		goAllocated:  {Name: "/gc/heap/allocs:bytes"},
		goCycles:     {Name: "/gc/cycles/total:gc-cycles"},
		goGC:         {Name: "/cpu/classes/gc/total:cpu-seconds"},
		goIdleGC:     {Name: "/cpu/classes/gc/mark/idle:cpu-seconds"},
		goMutexWait:  {Name: "/sync/mutex/wait/total:seconds"},
	}}
}

// append adds the runtime's figures, and returns the memory that it holds. In a
// crowded process it leaves the time on mutexes to appendMutexWait.
func (g *goRuntime) append(dst profile.Values, crowded bool) (_ profile.Values, held int64) {
	samples := g.samples
	if crowded {
		samples = samples[:goMutexWait]
	}
	var v [goMutexWait + 1]int64
	if !readMetrics(samples, v[:]) {
		return dst, 0
	}
	held = v[goMapped] - v[goReleased]
	dst.Add(series.Heap, v[goObjects])
	dst.Add(series.LiveHeap, v[goLive]+v[goStacks])
	dst.Add(series.GoMemory, held)
	dst.Add(series.Goroutines, v[goGoroutines])
	dst.Add(series.Allocated, v[goAllocated])
	dst.Add(series.GCCycles, v[goCycles])
	dst.Add(series.GCCPU, v[goGC]-v[goIdleGC])
	if !crowded {
		dst.Add(series.MutexWait, v[goMutexWait])
	}
	return dst, held
}

func (g *goRuntime) appendMutexWait(dst profile.Values) profile.Values {
	var v [1]int64
	if readMetrics(g.samples[goMutexWait:], v[:]) {
		dst.Add(series.MutexWait, v[0])
	}
	return dst
}

// readMetrics puts the samples' values in dst, with seconds as nanoseconds. It
// reports false if a later Go has dropped one of them.
func readMetrics(samples []metrics.Sample, dst []int64) bool {
	metrics.Read(samples)
	for i := range samples {
		switch value := samples[i].Value; value.Kind() {
		case metrics.KindUint64:
			dst[i] = int64(value.Uint64())
		case metrics.KindFloat64:
			dst[i] = int64(value.Float64() * 1e9)
		default:
			return false
		}
	}
	return true
}
