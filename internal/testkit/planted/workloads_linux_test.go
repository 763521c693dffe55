package planted

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
)

const mib = 1 << 20

// programs run as children. The first argument is the profile's directory.
var programs = map[string]func(args []string){
	"rival": func([]string) { testenv.Burn(time.Minute) },
	"go": func(args []string) {
		defer scope.Start(args[0]).Stop()
		workloads[args[1]](append(args, "")[2])
	},
}

var workloads = map[string]func(arg string){
	"compute": func(threads string) {
		// Long steps: a virtual core that idles at each barrier is slow to be given back.
		decode(time.Second, func() { together(atoi(threads), func() { spin(480 / atoi(threads)) }) })
	},
	"sleep":   func(string) { decode(600*time.Millisecond, func() { time.Sleep(10 * time.Millisecond) }) },
	"garbage": garbage,
	"mutex": func(held string) {
		var mu sync.Mutex
		decode(time.Second, func() {
			together(8, func() {
				for range 4 {
					spin(1 - atoi(held))
					mu.Lock()
					spin(atoi(held))
					mu.Unlock()
				}
			})
		})
	},
	"weights": func(path string) {
		weights := mapFile(path)
		scope.Mark("load")
		touch(weights)
		scope.Mark("")
		decode(700*time.Millisecond, func() { touch(weights) })
	},
	"gpu":      gpuLoad,
	"requests": requests,
	"stall":    stall,
}

func atoi(s string) int { return testenv.Must(strconv.Atoi(s)) }

// spin does a fixed amount of arithmetic: a few tenths of a millisecond for each unit.
func spin(units int) {
	x := 1.0
	for range units * 100_000 {
		x = x*1.0000001 + 1
	}
	runtime.KeepAlive(x)
}

func together(n int, f func()) {
	runtime.GOMAXPROCS(max(n, 2))
	var wg sync.WaitGroup
	for range n {
		wg.Go(f)
	}
	wg.Wait()
}

// decode runs one request, a step for each token.
func decode(d time.Duration, step func()) {
	timer, span := scope.NewTokenTimer(), scope.Phase("decode")
	defer timer.End()
	defer span.End()
	for start := time.Now(); time.Since(start) < d; {
		step()
		timer.Token()
		span.AddTokens(1)
	}
}

func mapFile(path string) []byte {
	f := testenv.Must(os.Open(path))
	defer f.Close()
	return testenv.Must(unix.Mmap(int(f.Fd()), 0, int(testenv.Must(f.Stat()).Size()), unix.PROT_READ, unix.MAP_SHARED))
}

func touch(mem []byte) {
	var sum byte
	for i := 0; i < len(mem); i += 4096 {
		sum += mem[i]
	}
	runtime.KeepAlive(sum)
}

type node struct{ next *node }

func list(n int) (head *node) {
	for range n {
		head = &node{head}
	}
	return head
}

var garbageSink []byte

// garbage allocates beside a heap of pointers, with GOGC at percent.
func garbage(percent string) {
	debug.SetGCPercent(atoi(percent))
	live := list(500_000)
	decode(time.Second, func() {
		for range 64 {
			garbageSink = make([]byte, 16<<10)
		}
	})
	runtime.KeepAlive(live)
}

func gpuLoad(name string) {
	type card = fakegpu.Card
	load := map[string][]card{
		"busy": {{"utilization": 97}}, "hot": {{"utilization": 97, "reasons": 0x40}}, "idle": {{"utilization": 15}},
		"uneven": {{"utilization": 97}, {"utilization": 40, "memory": 4 << 30}},
	}[name]
	load[0]["memory"] = 4 << 30
	fakegpu.NewMachine(2).Set(load...)
	decode(800*time.Millisecond, func() { spin(10) })
}

var kept [][]byte

// requests serves 150 small requests, each of which also does what kind says.
func requests(kind string) {
	fill := func() []byte { return []byte(fmt.Sprintf("%*s", mib/2, "")) }
	var ballast []byte
	if kind == "sawtooth" { // so large that garbage piles up for most of the run
		ballast = make([]byte, 100*mib)
	}
	for i := range 150 {
		decode(5*time.Millisecond, func() { spin(2) })
		switch kind {
		case "heap leak":
			kept = append(kept, make([]byte, mib))
		case "native leak":
			testenv.Touch(mib)
		case "goroutine leak":
			go time.Sleep(time.Hour)
		case "cache":
			garbageSink = fill()
			if i < 90 {
				kept = append(kept, fill())
			}
		case "sawtooth":
			garbageSink = fill()
		}
	}
	runtime.KeepAlive(ballast)
}

// stall decodes steadily, but for one gap that kind fills.
func stall(kind string) {
	n := 0
	decode(900*time.Millisecond, func() {
		time.Sleep(5 * time.Millisecond)
		n++
		if n != 40 {
			return
		}
		switch kind {
		case "prefill":
			defer scope.Phase("prefill", scope.Tokens(512)).End()
			testenv.Burn(200 * time.Millisecond)
		case "pause":
			testenv.Check(unix.Kill(os.Getpid(), unix.SIGSTOP))
		case "burst": // within the quota until now
			testenv.Burn(60 * time.Millisecond)
		case "fresh memory":
			for range 4 {
				touchFresh(128 * mib)
			}
		default: // a file that is not cached, and not read ahead
			weights := mapFile(kind)
			testenv.Check(unix.Madvise(weights, unix.MADV_RANDOM))
			touch(weights[:24*mib])
		}
	})
}

func touchFresh(size int) {
	mem := testenv.Must(unix.Mmap(-1, 0, size, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
	_ = unix.Madvise(mem, unix.MADV_NOHUGEPAGE) // refused by a kernel without huge pages
	for i := 0; i < size; i += 4096 {
		mem[i] = 1
	}
	testenv.Check(unix.Munmap(mem))
}
