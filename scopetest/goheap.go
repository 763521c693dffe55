package scopetest

import (
	"runtime/metrics"
	"time"
)

// goMemory is the runtime's own account, in bytes.
type goMemory struct{ held, live, allocated int64 }

// A goReader does not allocate, since it polls beside what it measures.
type goReader []metrics.Sample

func newGoReader() goReader {
	return goReader{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
}

func (r goReader) read() goMemory {
	metrics.Read(r)
	get := func(i int) int64 { return int64(r[i].Value.Uint64()) }
	return goMemory{get(0) - get(1), get(2), get(3)}
}

// awaitFinalizers gives queued finalizers and cleanups a second to run. They
// often free C memory, and doing that later would hide a rise.
func awaitFinalizers() {
	s := []metrics.Sample{
		{Name: "/gc/finalizers/queued:finalizers"}, {Name: "/gc/finalizers/executed:finalizers"},
		{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"},
	}
	for wait := 20 * time.Microsecond; wait < time.Second/2; wait *= 2 {
		metrics.Read(s)
		if s[0].Value.Uint64() <= s[1].Value.Uint64() && s[2].Value.Uint64() <= s[3].Value.Uint64() {
			return
		}
		time.Sleep(wait)
	}
}
