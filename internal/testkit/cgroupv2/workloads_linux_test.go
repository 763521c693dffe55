package cgroupv2

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
)

// A phase lasts for at least this time, which spans several readings of the
// cgroup, and for at least this many steps.
const (
	workTime  = 2 * time.Second
	workSteps = 3
)

// programs run as children of the tests.
var programs = map[string]func(args []string){
	// This one takes a directory, and then a workload and its argument.
	"profiled": profiled,
	// This one first mounts what a container's runtime would.
	"container": func(args []string) {
		testenv.Check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		testenv.Check(unix.Unmount(hierarchy, 0))
		testenv.Check(unix.Mount("cgroup", hierarchy, "cgroup2", unix.MS_RDONLY, ""))
		testenv.Check(unix.Mount("proc", "/proc", "proc", 0, ""))
		profiled(args)
	},
	// This one does not profile itself.
	"grow": func([]string) { grow("") },
}

func profiled(args []string) {
	defer scope.Start(args[0], scope.WithGPUs("none")).Stop()
	workloads[args[1]](args[2])
	if dir := os.Getenv(snapshotVariable); dir != "" {
		events := testenv.Must(os.ReadFile(filepath.Join(dir, "memory.events")))
		testenv.Check(os.WriteFile(snapshotPath, events, 0o644))
	}
}

// If snapshotVariable names a cgroup, its memory.events is copied to snapshotPath
// just before the profile stops.
const (
	snapshotVariable = "SCOPE_TEST_SNAPSHOT"
	snapshotPath     = "/tmp/memory.events"
)

var workloads = map[string]func(arg string){
	"compute": func(size string) {
		testenv.Touch(bytesOf(size))
		decode("decode", compute)
	},
	"grow": grow,
	"walk": func(size string) {
		memory := mapAnonymous(bytesOf(size), 0)
		walk(memory, write)
		decode("decode", func() { walk(memory, write) })
	},
	"weights": func(size string) {
		f := testenv.Must(os.Open(disk))
		weights := testenv.Must(unix.Mmap(int(f.Fd()), 0, bytesOf(size), unix.PROT_READ, unix.MAP_SHARED))
		walk(weights, read)
		decode("decode", func() { walk(weights, read) })
	},
	"creep": creep,
	"move": func(to string) {
		decode("before", compute)
		group(to).write("cgroup.procs", "0")
		time.Sleep(time.Second) // The sampler looks for a move twice a second.
		decode("after", compute)
	},
	"huge pages": func(size string) {
		walk(mapAnonymous(bytesOf(size), unix.MAP_HUGETLB), write)
		decode("decode", compute)
	},
}

func bytesOf(size string) int { return testenv.Must(strconv.Atoi(size)) }

// compute does some milliseconds of arithmetic, which is what qemu emulates fastest.
func compute() {
	x := uint64(1)
	for range 200_000 {
		x = x*3 + 1
		x ^= x >> 7
		x = x*5 + 1
		x ^= x >> 11
	}
	sink = byte(x)
}

// decode is a phase that does a step for each token.
func decode(name string, step func()) {
	span := scope.Phase(name)
	defer span.End()
	start := time.Now()
	for n := 0; n < workSteps || time.Since(start) < workTime; n++ {
		step()
		span.AddTokens(1)
	}
}

// grow takes memory until it is killed. It is slow enough to be sampled.
func grow(string) {
	defer scope.Phase("load").End()
	for {
		testenv.Touch(2 * mib)
		time.Sleep(100 * time.Millisecond)
	}
}

// creep takes that much memory, and then a little more for each token, as a KV cache does.
func creep(size string) {
	testenv.Touch(bytesOf(size))
	decode("decode", func() {
		compute()
		testenv.Touch(mib / 16)
	})
}

func mapAnonymous(size, flags int) []byte {
	return testenv.Must(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|flags))
}

// walk visits one byte of each page.
func walk(memory []byte, visit func(*byte)) {
	page := os.Getpagesize()
	for at := 0; at < len(memory); at += page {
		visit(&memory[at])
	}
}

func write(b *byte) { *b++ }

// sink keeps the compiler from leaving work out.
var sink byte

func read(b *byte) { sink = *b }
