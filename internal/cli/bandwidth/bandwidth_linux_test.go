package bandwidth

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"copies": func(args []string) {
		var o DeviceOptions
		testenv.Check(json.Unmarshal([]byte(args[0]), &o))
		r := NewReport()
		fmt.Fprintln(os.Stderr, r.MeasureDevices(o))
		testenv.Check(json.NewEncoder(os.Stdout).Encode(r))
	}})
}

func compile(t testing.TB, source, name string, flags ...string) string {
	path := filepath.Join(t.TempDir(), name)
	if out, err := exec.Command(testenv.Tool(t, "gcc"), append(flags, "-o", path, "testdata/"+source)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// copyWith measures copies in a child process that has the stand-in driver. It
// returns the report, and what the driver and any error said.
func copyWith(t *testing.T, library string, cards int, size int64) (Report, string) {
	t.Helper()
	o := DeviceOptions{Payloads: []Payload{{Bytes: size}}, Modes: Modes, Cards: cards, Streams: 3, Repeats: 1, Required: true}
	var said strings.Builder
	cmd := testenv.Child(t, "copies", string(testenv.Must(json.Marshal(o))))
	cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+filepath.Dir(library))
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &said)
	}
	var r Report
	testenv.Check(json.Unmarshal(out, &r))
	return r, said.String()
}

func TestCopiesAgainstAFakeDriver(t *testing.T) {
	library := compile(t, "libcuda.c", "libcuda.so.1", "-shared", "-fPIC")

	// Each card moves its half in two directions and three modes, and once more to warm up.
	r, said := copyWith(t, library, 2, 20_000_001)
	if !strings.Contains(said, "card 0 moved 120000000\n") || !strings.Contains(said, "card 1 moved 120000012\n") || len(r.Device) != 6 {
		t.Errorf("%d results, and the driver said:\n%s", len(r.Device), said)
	}
	for _, c := range r.Device {
		limit := 2e9
		if c.Mode == pageable {
			limit = 1e9
		}
		if c.Mean > limit*1.0001 || c.Mean <= 0 || c.StdDev != nil {
			t.Errorf("%+v: want at most the driver's %v, and no spread from one repeat", c, limit)
		}
	}

	_, said = copyWith(t, library, 3, 1)
	if !strings.Contains(said, "3 cards asked for, and CUDA shows 2") {
		t.Errorf("with too many cards: %s", said)
	}
	_, said = copyWith(t, library, 1, 200<<20)
	if !strings.Contains(said, "card 0 moved 0\nallocating 200 MiB on card 0: CUDA error 2 CUDA_ERROR_OUT_OF_MEMORY") {
		t.Errorf("with too much to copy: %s", said)
	}
}

func TestSpeed(t *testing.T) {
	s := speedOf(60, []time.Duration{time.Second, 2 * time.Second, 2 * time.Second})
	testenv.Near(t, "the mean", &s.Mean, 40, 1e-9)
	testenv.Near(t, "the deviation", s.StdDev, 17.3205, 1e-4)
}

func TestNodesAndCaches(t *testing.T) {
	const nodes, cpus = "sys/devices/system/node/", "sys/devices/system/cpu/"
	files := map[string]string{nodes + "node5/meminfo": "memory alone", nodes + "possible": ""}
	for cpu := range 1024 {
		// Nodes 0 and 2 share the processors out, and node 3 has them all.
		files[fmt.Sprintf("%snode%d/cpu%d", nodes, cpu%2*2, cpu)] = ""
		files[fmt.Sprintf("%snode3/cpu%d", nodes, cpu)] = ""
	}
	for cpu, sharers := range []string{"0-1", "0-1", "2"} {
		dir := fmt.Sprintf("%scpu%d/cache/index3/", cpus, cpu)
		files[dir+"size"] = "32768K\n"
		files[dir+"shared_cpu_list"] = sharers
	}
	root := testenv.Tree(t.TempDir(), files)
	if got := cacheBytes(root); got != 64<<20 {
		t.Errorf("the caches hold %d bytes, want 64 MiB", got)
	}
	found := numaNodes(root)
	last := found[len(found)-1]
	if *last.id != 3 || len(last.cpus) != runtime.NumCPU() {
		t.Fatalf("the last node is %d with %v, want 3 with every processor that may be used", *last.id, last.cpus)
	}
	r := NewReport()
	testenv.Check(r.measureNode(last, 2, 1<<20, 2))
	if h := r.Host; len(h) != 2 || *h[0].Node != 3 || h[1].Bytes != 1<<20 || *r.MemoryBandwidth != h[0].Mean {
		t.Errorf("the results are %+v", h)
	}
}

// Each iteration runs the C loops and then ours. The metrics are medians of ours over theirs.
func BenchmarkAgainstC(b *testing.B) {
	stream := compile(b, "stream.c", "stream", "-O3", "-march=native", "-fopenmp")
	for _, threads := range []int{1, runtime.GOMAXPROCS(0)} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			var reads, copies []float64
			for b.Loop() {
				cmd := exec.Command(stream)
				cmd.Env = append(os.Environ(), fmt.Sprint("OMP_NUM_THREADS=", threads))
				var read, copied float64
				testenv.Must(fmt.Sscan(string(testenv.Must(cmd.Output())), &read, &copied))

				r := NewReport()
				testenv.Check(r.measureNode(node{}, threads, 1<<30, 5))
				reads = append(reads, r.Host[0].Mean/read)
				copies = append(copies, r.Host[1].Mean/copied)
			}
			b.ReportMetric(*figures.Median(reads), "read/C")
			b.ReportMetric(*figures.Median(copies), "copy/C")
		})
	}
}
