package sampler

import (
	"runtime/metrics"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// goRuntime reads runtime/metrics which, unlike ReadMemStats, stops nothing.
type goRuntime struct{ samples []metrics.Sample }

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
	goMutexWait
)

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

// append adds the runtime's figures. anon is the process's resident anonymous
// memory, or negative if that is not known.
func (g *goRuntime) append(dst profile.Values, anon int64) profile.Values {
	metrics.Read(g.samples)
	var v [goMutexWait + 1]int64
	for i := range g.samples {
		switch value := g.samples[i].Value; value.Kind() {
		case metrics.KindUint64:
			v[i] = int64(value.Uint64())
		case metrics.KindFloat64:
			v[i] = int64(value.Float64() * 1e9)
		default:
			return dst // a later Go has dropped a metric
		}
	}
	held := v[goMapped] - v[goReleased]
	dst.Add(series.Heap, v[goObjects])
	dst.Add(series.LiveHeap, v[goLive]+v[goStacks])
	dst.Add(series.GoMemory, held)
	if anon >= 0 {
		// A lower bound: pages that Go holds but never touched are not resident.
		dst.Add(series.Native, max(anon-held, 0))
	}
	dst.Add(series.Goroutines, v[goGoroutines])
	dst.Add(series.Allocated, v[goAllocated])
	dst.Add(series.GCCycles, v[goCycles])
	dst.Add(series.GCCPU, v[goGC]-v[goIdleGC])
	dst.Add(series.MutexWait, v[goMutexWait])
	return dst
}
