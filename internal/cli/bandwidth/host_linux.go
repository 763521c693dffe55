package bandwidth

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/text"
)

// allocate maps fresh pages, since Go's may already lie on some node.
func allocate(n int) ([]byte, error) {
	return unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func release(b []byte) { _ = unix.Munmap(b) } // it may be nil

// keepTo confines the calling thread, unless cpus is empty.
func keepTo(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	if cpus == nil {
		return nil
	}
	return unix.SchedSetaffinity(0, &set)
}

// numaNodes returns those with processors that may be used, if there are several.
func numaNodes(root string) (nodes []node) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	for _, id := range numbered(filepath.Join(root, "sys/devices/system/node"), "node") {
		cpus := numbered(filepath.Join(root, "sys/devices/system/node", "node"+strconv.Itoa(id)), "cpu")
		if cpus = slices.DeleteFunc(cpus, func(cpu int) bool { return !allowed.IsSet(cpu) }); len(cpus) > 0 {
			nodes = append(nodes, node{&id, cpus})
		}
	}
	if len(nodes) < 2 {
		return nil
	}
	return nodes
}

// numbered returns the numbers of dir's entries such as cpu0 and cpu1.
func numbered(dir, prefix string) (numbers []int) {
	entries, _ := os.ReadDir(dir) // the kernel may have no NUMA
	for _, e := range entries {
		if n, err := strconv.Atoi(strings.TrimPrefix(e.Name(), prefix)); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// cacheBytes is the sum of the third-level caches, or 0.
func cacheBytes(root string) (sum int64) {
	dirs, _ := filepath.Glob(filepath.Join(root, "sys/devices/system/cpu/cpu*/cache/index3")) // the pattern is valid
	seen := map[string]bool{}
	for _, dir := range dirs {
		sharers, _ := os.ReadFile(filepath.Join(dir, "shared_cpu_list"))
		size, _ := os.ReadFile(filepath.Join(dir, "size"))
		if n, err := text.ParseSize(strings.TrimSpace(string(size)) + "iB"); err == nil && !seen[string(sharers)] {
			sum, seen[string(sharers)] = sum+n, true
		}
	}
	return sum
}

func cgroupLimit() int64 { return cgroup.Locate("/", os.Getpid()).Limits().MemoryBytes }
