package bandwidth

import (
	"fmt"
	"runtime"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/scope/scope/internal/text"
)

// HostOptions say what to measure. Zero values are worked out from the machine.
type HostOptions struct {
	Threads []int
	Bytes   int64
	Repeats int
}

// A HostResult is the speed of reading or copying. A copy counts the bytes
// read and those written, as the STREAM benchmark does.
type HostResult struct {
	Operation string `json:"operation"`
	// Node is the NUMA node that the threads and their memory were kept to.
	Node    *int  `json:"node,omitzero"`
	Threads int   `json:"threads"`
	Bytes   int64 `json:"bytes"`
	Speed
}

// A node is the whole machine, or one of its NUMA nodes: a set of processors
// with the memory that is nearest to them.
type node struct {
	// id is nil for the whole machine.
	id *int
	// cpus are those of its processors that this process may use.
	cpus []int
}

// MeasureHost measures the whole machine and, if it has several, each NUMA node.
func (r *Report) MeasureHost(o HostOptions) error {
	size, err := r.hostSize(o.Bytes)
	if err != nil {
		return err
	}
	wholeMachine := node{}
	for _, n := range append([]node{wholeMachine}, numaNodes("/")...) {
		for _, threads := range r.threadCounts(n, o.Threads) {
			if err := r.measureNode(n, threads, size, o.Repeats); err != nil {
				return err
			}
		}
	}
	return nil
}

// threadCounts returns the numbers of threads to try on a node. Unless some were
// asked for, they double up to its number of cores.
func (r *Report) threadCounts(n node, asked []int) []int {
	cores := runtime.GOMAXPROCS(0)
	if n.id != nil {
		cores = min(cores, len(n.cpus))
	}
	var counts []int
	if asked == nil {
		for threads := 1; threads < cores; threads *= 2 {
			counts = append(counts, threads)
		}
		return append(counts, cores)
	}
	for _, threads := range asked {
		switch {
		case threads <= cores:
			counts = append(counts, threads)
		case n.id == nil: // Too many are tried on the whole machine, but not on each node.
			r.note("%d threads took turns on %s", threads, text.Count(cores, "core"))
			counts = append(counts, threads)
		}
	}
	return counts
}

// hostSize returns how much memory to go through. Unless a size was asked for,
// it is well above the caches, and well below what is free.
func (r *Report) hostSize(asked int64) (int64, error) {
	caches := cacheBytes("/")
	free := freeBytes()
	if free > 0 && asked > free {
		return 0, fmt.Errorf("%s is more than the %s of memory that is free", text.Bytes(asked), text.Bytes(free))
	}
	size := asked
	if size == 0 {
		size = max(1<<30, 8*caches)
		if free > 0 {
			size = min(size, free/2)
		}
	}
	if size < 4*caches {
		r.note("%s is under four times the caches' %s, so these may be their speeds and not memory's", text.Bytes(size), text.Bytes(caches))
	}
	return size, nil
}

// freeBytes returns the memory that this process could take, or 0 if that is not known.
func freeBytes() int64 {
	var free int64
	if m, err := mem.VirtualMemory(); err == nil {
		free = int64(m.Available)
	}
	// A tenth of a cgroup's limit is left for whatever else is in it.
	limit := cgroupLimit() * 9 / 10
	if limit > 0 && (free == 0 || limit < free) {
		return limit
	}
	return free
}

// measureNode gives each thread a part of size, and times reading and copying.
func (r *Report) measureNode(n node, threads int, size int64, repeats int) error {
	// A part is an even number of pages, so that its halves are whole pages too.
	const unit = 2 * pageBytes
	partBytes := max(size/int64(threads)/unit, 1) * unit
	total := partBytes * int64(threads)

	workers := newCrew(threads, n.cpus != nil)
	defer workers.dismiss()
	parts := make([][]byte, threads)
	defer func() {
		for _, part := range parts {
			release(part)
		}
	}()
	_, err := workers.each(func(i int) (err error) {
		parts[i], err = allocateOn(n, partBytes)
		return err
	})
	if err != nil {
		return fmt.Errorf("preparing %s: %w", text.Bytes(size), err)
	}

	reading, err := workers.measure(total, repeats, func(i int) error { return read(parts[i]) })
	if err != nil {
		return err
	}
	copying, err := workers.measure(total, repeats, func(i int) error {
		copyHalves(parts[i])
		return nil
	})
	if err != nil {
		return err
	}
	r.Host = append(r.Host,
		HostResult{Operation: "read", Node: n.id, Threads: threads, Bytes: total, Speed: reading},
		HostResult{Operation: "copy", Node: n.id, Threads: threads, Bytes: total, Speed: copying},
	)
	if r.MemoryBandwidth == nil || reading.Mean > *r.MemoryBandwidth {
		r.MemoryBandwidth = &reading.Mean
	}
	return nil
}

const pageBytes = 4096

// allocateOn confines the calling thread to a node, and returns memory there.
func allocateOn(n node, size int64) ([]byte, error) {
	if err := keepTo(n.cpus); err != nil {
		return nil, err
	}
	memory, err := allocate(int(size))
	// A page lies on the node of the thread that first writes to it.
	for at := 0; at < len(memory); at += pageBytes {
		memory[at] = 1
	}
	return memory, err
}
