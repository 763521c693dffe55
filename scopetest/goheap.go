package scopetest

import "runtime/metrics"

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
