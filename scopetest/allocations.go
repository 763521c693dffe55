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

// allocations are the runtime's heap samples at one moment. A failed check uses
// them to name the lines of code that took the memory.
type allocations struct {
	// bytes estimates how much each stack has allocated.
	bytes map[[32]uintptr]float64
	// measure is allocatedBytes or liveBytes.
	measure func(*runtime.MemProfileRecord) int64
}

func allocatedBytes(r *runtime.MemProfileRecord) int64 { return r.AllocBytes }
func liveBytes(r *runtime.MemProfileRecord) int64      { return r.InUseBytes() }

func readAllocations(measure func(*runtime.MemProfileRecord) int64) allocations {
	settle() // The runtime publishes its samples at a collection.
	a := allocations{bytes: map[[32]uintptr]float64{}, measure: measure}
	for _, r := range heapSamples() {
		if r.AllocObjects == 0 {
			continue
		}
		// The runtime samples an object with a chance that grows with its size.
		size := float64(r.AllocBytes) / float64(r.AllocObjects)
		chance := -math.Expm1(-size / float64(max(runtime.MemProfileRate, 1)))
		a.bytes[r.Stack0] += float64(measure(&r)) / chance
	}
	return a
}

func heapSamples() []runtime.MemProfileRecord {
	var records []runtime.MemProfileRecord
	for {
		n, fits := runtime.MemProfile(records, true)
		if fits {
			return records[:n]
		}
		// Leave room for the samples that come before the next try.
		records = make([]runtime.MemProfileRecord, n+64)
	}
}

// top names up to three lines that have allocated most since a was read.
func (a allocations) top() (lines []string) {
	byPlace := map[string]float64{}
	for stack, bytes := range readAllocations(a.measure).bytes {
		if bytes > a.bytes[stack] {
			byPlace[caller(stack[:])] += bytes - a.bytes[stack]
		}
	}
	places := slices.SortedFunc(maps.Keys(byPlace), func(x, y string) int { return cmp.Compare(byPlace[y], byPlace[x]) })
	for _, place := range places[:min(len(places), 3)] {
		if byPlace[place] >= byPlace[places[0]]/20 {
			lines = append(lines, fmt.Sprintf("about %s allocated at %s", text.Bytes(byPlace[place]), place))
		}
	}
	return lines
}

// caller returns the innermost frame outside the standard library, since
// "bytes.Repeat" does not tell anyone where to look. If the whole stack is in
// that library, it returns the innermost frame.
func caller(stack []uintptr) string {
	if end := slices.Index(stack, 0); end >= 0 {
		stack = stack[:end]
	}
	root := standardLibraryRoot()
	var innermost string
	frames := runtime.CallersFrames(stack)
	for {
		frame, more := frames.Next()
		function := frame.Function[strings.LastIndexByte(frame.Function, '/')+1:]
		place := fmt.Sprintf("%s:%d (%s)", frame.File, frame.Line, function)
		if !inStandardLibrary(frame, root) {
			return place
		}
		innermost = cmp.Or(innermost, place)
		if !more {
			return innermost
		}
	}
}

// standardLibraryRoot returns the folder of the standard library's source, as
// frames give it. It is empty in a build with -trimpath.
func standardLibraryRoot() string {
	// The first frame is runtime.Callers itself.
	var own [1]uintptr
	runtime.Callers(0, own[:])
	frame, _ := runtime.CallersFrames(own[:]).Next()
	return strings.TrimSuffix(frame.File, "runtime/extern.go")
}

func inStandardLibrary(frame runtime.Frame, root string) bool {
	if root != "" {
		return strings.HasPrefix(frame.File, root)
	}
	// Under -trimpath a file's name starts with its import path. Those of the
	// standard library have no dot in their first part, and a module's nearly always does.
	first, _, _ := strings.Cut(frame.File, "/")
	return !strings.Contains(first, ".")
}
