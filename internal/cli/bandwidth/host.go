package bandwidth

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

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
// read and those written, as STREAM does.
type HostResult struct {
	Operation string `json:"operation"`
	// Node is the NUMA node that the threads and their memory were kept to.
	Node    *int  `json:"node,omitzero"`
	Threads int   `json:"threads"`
	Bytes   int64 `json:"bytes"`
	Speed
}

// A node is some of the processors that this process may use.
type node struct {
	id   *int
	cpus []int
}

// MeasureHost measures the whole machine and, if it has several, each NUMA node.
func (r *Report) MeasureHost(o HostOptions) error {
	size, err := r.hostSize(o.Bytes)
	if err != nil {
		return err
	}
	for _, n := range append([]node{{}}, numaNodes("/")...) {
		most := runtime.GOMAXPROCS(0)
		if n.id != nil {
			most = min(most, len(n.cpus))
		}
		counts := o.Threads
		if counts == nil {
			for threads := 1; threads < most; threads *= 2 {
				counts = append(counts, threads)
			}
			counts = append(counts, most)
		}
		for _, threads := range counts {
			if threads > most && n.id == nil {
				r.Notes = append(r.Notes, fmt.Sprintf("%d threads took turns on %s", threads, text.Count(most, "core")))
			}
			if threads <= most || n.id == nil {
				if err := r.measureNode(n, threads, size, o.Repeats); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// hostSize is well above the caches, and well below what is free.
func (r *Report) hostSize(asked int64) (int64, error) {
	cache, free := cacheBytes("/"), freeBytes()
	if free > 0 && asked > free {
		return 0, fmt.Errorf("%s is more than the %s of memory that is free", text.Bytes(asked), text.Bytes(free))
	}
	size := asked
	if asked == 0 {
		if size = max(1<<30, 8*cache); free > 0 {
			size = min(size, free/2)
		}
	}
	if size < 4*cache {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is under four times the caches' %s, so these may be their speeds and not memory's", text.Bytes(size), text.Bytes(cache)))
	}
	return size, nil
}

// freeBytes is 0 if it is not known.
func freeBytes() (free int64) {
	if m, err := mem.VirtualMemory(); err == nil {
		free = int64(m.Available)
	}
	if limit := cgroupLimit() * 9 / 10; limit > 0 && (free == 0 || limit < free) {
		return limit
	}
	return free
}

func (r *Report) measureNode(n node, threads int, size int64, repeats int) error {
	const page = 4096
	each := max(size/int64(threads)/(2*page), 1) * 2 * page
	c, parts := newCrew(threads, n.cpus != nil), make([][]byte, threads)
	defer c.dismiss()
	defer func() {
		for _, part := range parts {
			release(part)
		}
	}()
	// A page lies on the node of the thread that first writes to it.
	_, err := c.each(func(i int) (err error) {
		if err = keepTo(n.cpus); err == nil {
			parts[i], err = allocate(int(each))
		}
		for at := 0; at < len(parts[i]); at += page {
			parts[i][at] = 1
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("preparing %s: %w", text.Bytes(size), err)
	}
	for _, op := range []struct {
		name string
		work func([]byte) error
	}{{"read", read}, {"copy", copyHalves}} {
		total := each * int64(threads)
		speed, err := c.measure(total, repeats, func(i int) error { return op.work(parts[i]) })
		if err != nil {
			return err
		}
		r.Host = append(r.Host, HostResult{op.name, n.id, threads, total, speed})
		if op.name == "read" && (r.MemoryBandwidth == nil || speed.Mean > *r.MemoryBandwidth) {
			r.MemoryBandwidth = &speed.Mean
		}
	}
	return nil
}

// A line is the 64 bytes that memory is moved in.
type line [8]uint64

func lines(b []byte) []line { return unsafe.Slice((*line)(unsafe.Pointer(&b[0])), len(b)/64) }

// read takes a word from each half of a line, as a vector loop has one load for each.
func read(b []byte) error {
	var sum uint64
	all := lines(b)
	for i := range all {
		sum += all[i][0] + all[i][4]
	}
	if sum == 0 {
		return errors.New("memory lost what was written to it")
	}
	return nil
}

// copyHalves uses plain stores, as STREAM's loop does. Go's copy would bypass the caches.
func copyHalves(b []byte) error {
	from := lines(b[:len(b)/2])
	to := lines(b[len(b)/2:])[:len(from)]
	for i := range from { //nolint:staticcheck // as above
		to[i] = from[i]
	}
	return nil
}
