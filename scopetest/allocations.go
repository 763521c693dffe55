package scopetest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
)

// allocations are the runtime's heap samples, scaled to bytes, by stack.
type allocations struct {
	bytes map[[32]uintptr]float64
	inUse bool // what is still live, not all that was allocated
}

func allocationsSoFar() allocations { return readAllocations(false) }

func readAllocations(inUse bool) allocations {
	settle() // samples are published by a collection
	var records []runtime.MemProfileRecord
	n, ok := runtime.MemProfile(nil, true)
	for !ok {
		records = make([]runtime.MemProfileRecord, n+64)
		n, ok = runtime.MemProfile(records, true)
	}
	a := allocations{map[[32]uintptr]float64{}, inUse}
	for _, r := range records[:n] {
		if r.AllocObjects == 0 {
			continue
		}
		sampled := r.AllocBytes
		if inUse {
			sampled = r.InUseBytes()
		}
		// An object is sampled with this chance.
		size := float64(r.AllocBytes) / float64(r.AllocObjects)
		a.bytes[r.Stack0] += float64(sampled) / -math.Expm1(-size/float64(max(runtime.MemProfileRate, 1)))
	}
	return a
}

// top names the lines that have allocated most since a was read.
func (a allocations) top() (lines []string) {
	byLine := map[string]float64{}
	for stack, bytes := range readAllocations(a.inUse).bytes {
		if bytes > a.bytes[stack] {
			byLine[caller(stack[:])] += bytes - a.bytes[stack]
		}
	}
	places := slices.SortedFunc(maps.Keys(byLine), func(x, y string) int { return cmp.Compare(byLine[y], byLine[x]) })
	for _, place := range places[:min(len(places), 3)] {
		if byLine[place] >= byLine[places[0]]/20 {
			lines = append(lines, fmt.Sprintf("about %s allocated at %s", text.Bytes(byLine[place]), place))
		}
	}
	return lines
}

// caller returns the innermost frame outside the standard library, since
// "bytes.Repeat" does not tell anyone where to look.
func caller(stack []uintptr) string {
	if end := slices.Index(stack, 0); end >= 0 {
		stack = stack[:end]
	}
	// The runtime's own source shows where the standard library's is.
	root := ""
	if pcs := make([]uintptr, 1); runtime.Callers(0, pcs) > 0 {
		frame, _ := runtime.CallersFrames(pcs).Next()
		root = strings.TrimSuffix(frame.File, "runtime/extern.go")
	}
	place := ""
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		here := fmt.Sprintf("%s:%d (%s)", f.File, f.Line, f.Function[strings.LastIndexByte(f.Function, '/')+1:])
		if !strings.HasPrefix(f.Function, "runtime.") && (root == "" || !strings.HasPrefix(f.File, root)) {
			return here
		}
		place = cmp.Or(place, here)
	}
	return place
}
