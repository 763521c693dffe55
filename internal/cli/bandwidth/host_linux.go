package bandwidth

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/sysfs"
	"github.com/scope/scope/internal/text"
)

// allocate maps fresh pages, since those of Go's heap may already lie on some node.
func allocate(n int) ([]byte, error) {
	return unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// release accepts nil, for memory that could not be allocated.
func release(b []byte) { _ = unix.Munmap(b) }

// keepTo confines the calling thread to some CPUs, if any are given.
func keepTo(cpus []int) error {
	if cpus == nil {
		return nil
	}
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinity(0, &set)
}

// numaNodes returns the nodes with processors that may be used. It returns nil
// unless there are several.
func numaNodes(root string) []node {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil
	}
	dir := filepath.Join(root, "sys/devices/system/node")
	var nodes []node
	for _, id := range sysfs.Numbered(dir, "node") {
		cpus := sysfs.Numbered(filepath.Join(dir, "node"+strconv.Itoa(id)), "cpu")
		cpus = slices.DeleteFunc(cpus, func(cpu int) bool { return !allowed.IsSet(cpu) })
		if len(cpus) > 0 {
			nodes = append(nodes, node{id: &id, cpus: cpus})
		}
	}
	if len(nodes) < 2 {
		return nil
	}
	return nodes
}

// cacheBytes returns the size of all the third-level caches, or 0 if it is not known.
func cacheBytes(root string) int64 {
	dirs, _ := filepath.Glob(filepath.Join(root, "sys/devices/system/cpu/cpu*/cache/index3")) // The pattern is valid.
	// Each CPU lists its cache, so one cache is known by the CPUs that share it.
	bySharers := map[string]int64{}
	for _, dir := range dirs {
		// The kernel writes "32768K", and means KiB.
		if size, err := text.ParseSize(sysfs.Text(dir, "size") + "iB"); err == nil {
			bySharers[sysfs.Text(dir, "shared_cpu_list")] = size
		}
	}
	var sum int64
	for _, size := range bySharers {
		sum += size
	}
	return sum
}

// cgroupLimit returns this process's limit on memory, or 0 if it has none.
func cgroupLimit() int64 { return cgroup.Locate("/", os.Getpid()).Limits().MemoryBytes }
