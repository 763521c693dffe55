package scopetest

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// goMemory is the runtime's own account of its memory, in bytes.
type goMemory struct {
	held      int64 // taken from the system and not given back
	live      int64 // in objects that survived the last collection
	allocated int64 // since the process began
}

// A goReader reads the runtime's account. It reuses its samples, because it polls
// beside what it measures and so must not allocate.
type goReader []metrics.Sample

func newGoReader() goReader {
	return goReader{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
	}
}

func (r goReader) read() goMemory {
	metrics.Read(r)
	get := func(i int) int64 { return int64(r[i].Value.Uint64()) }
	return goMemory{held: get(0) - get(1), live: get(2), allocated: get(3)}
}

// settle frees what earlier tests left, which a checked function could otherwise
// reuse without any rise. Pools and finalizers take two collections to let go.
func settle() {
	runtime.GC()
	awaitFinalizers()
	debug.FreeOSMemory()
	awaitFinalizers()
}

// awaitFinalizers gives queued finalizers and cleanups up to a second to run.
// They often free C memory, and doing that during a check would hide a rise.
func awaitFinalizers() {
	samples := []metrics.Sample{
		{Name: "/gc/finalizers/queued:finalizers"},
		{Name: "/gc/finalizers/executed:finalizers"},
		{Name: "/gc/cleanups/queued:cleanups"},
		{Name: "/gc/cleanups/executed:cleanups"},
	}
	for wait := 20 * time.Microsecond; wait < time.Second/2; wait *= 2 {
		metrics.Read(samples)
		finalizersDone := samples[0].Value.Uint64() <= samples[1].Value.Uint64()
		cleanupsDone := samples[2].Value.Uint64() <= samples[3].Value.Uint64()
		if finalizersDone && cleanupsDone {
			return
		}
		time.Sleep(wait)
	}
}
