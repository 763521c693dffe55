package planted

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/confine"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var trials = flag.Int("trials", 1, "how many times to plant each fault")

func TestMain(m *testing.M) { testenv.Main(m, programs) }

// A plant changes the conditions in which a command will run.
type plant func(t *testing.T, cmd *exec.Cmd)

// A bench holds what the cases share. Every child gets the same two cores.
type bench struct{ model, llama, cores string }

func newBench(t *testing.T) *bench {
	testenv.Slow(t)
	testenv.NoRace(t)
	testenv.LlamaLib(t)
	var allowed unix.CPUSet
	testenv.Check(unix.SchedGetaffinity(0, &allowed))
	var cores []string
	for cpu := range 1024 {
		if allowed.IsSet(cpu) && len(cores) < 2 {
			cores = append(cores, fmt.Sprint(cpu))
		}
	}
	dir := t.TempDir()
	b := &bench{filepath.Join(dir, "model.gguf"), filepath.Join(dir, "llama"), strings.Join(cores, ",")}
	testenv.Check(fakemodel.Medium.Write(b.model))
	if out, err := exec.Command("go", "build", "-C", "../../../examples/llama", "-o", b.llama, ".").CombinedOutput(); err != nil {
		t.Fatalf("building examples/llama: %v\n%s", err, out)
	}
	return b
}

func (b *bench) pin(t *testing.T, cmd *exec.Cmd, cores string) {
	cmd.Args = append([]string{"taskset", "-c", cores, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = testenv.Tool(t, "taskset")
}

// run is runOnce, repeated if the hypervisor took the cores meanwhile: that is a
// second fault, which nobody planted. What was diagnosed plays no part in this.
func (b *bench) run(t *testing.T, workload string, plants ...plant) (run *profile.Run) {
	t.Helper()
	for range 10 {
		t.Run("", func(t *testing.T) { run = b.runOnce(t, workload, plants...) })
		if run == nil {
			t.SkipNow() // runOnce has said why, and failed the test if it should
		}
		if stolen := run.Total.CPU.StolenCores; stolen == nil || *stolen < 0.25 {
			return run
		}
		t.Log("the hypervisor took a quarter of a core or more")
	}
	t.Skip("the hypervisor kept taking the cores, so no single fault could be planted")
	return nil
}

// runOnce profiles a Go workload, "name|argument", or "llama.cpp|flags".
func (b *bench) runOnce(t *testing.T, workload string, plants ...plant) *profile.Run {
	t.Helper()
	dir := t.TempDir()
	name, arg, _ := strings.Cut(strings.ReplaceAll(workload, "MODEL", b.model), "|")
	cmd := testenv.Child(t, "go", dir, name, arg)
	if name == "llama.cpp" {
		args := slices.Concat([]string{"-o", dir, "-prompt", "a b c", "-requests", "1"}, strings.Fields(arg), []string{b.model})
		cmd = exec.CommandContext(t.Context(), b.llama, args...)
	}
	testenv.Must(os.ReadFile(b.model)) // cached, unless a plant evicts it
	b.pin(t, cmd, b.cores)
	for _, p := range plants {
		p(t, cmd)
	}
	var out strings.Builder
	cmd.Stderr = &out
	testenv.Check(cmd.Start())
	if arg == "pause" {
		var info unix.Siginfo
		testenv.Check(unix.Waitid(unix.P_PID, cmd.Process.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil))
		time.Sleep(300 * time.Millisecond)
		testenv.Check(cmd.Process.Signal(unix.SIGCONT))
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", workload, err, &out)
	}
	return testenv.Must(store.ReadRun(filepath.Join(dir, store.RunFile)))
}

func (b *bench) rivals(t *testing.T, _ *exec.Cmd) {
	for core := range strings.SplitSeq(b.cores, ",") {
		rival := testenv.Child(t, "rival")
		b.pin(t, rival, core)
		testenv.Check(rival.Start())
		t.Cleanup(func() { _ = rival.Wait() }) // the test's context kills it
	}
}

func (b *bench) cold(*testing.T, *exec.Cmd) { testenv.Check(modelfile.Evict(b.model)) }

// slowDisk holds reads to 200 MiB a second. A virtual disk that its host has cached
// gives the model in under 50 ms, and is then no limit at all.
func (b *bench) slowDisk(t *testing.T, cmd *exec.Cmd) {
	var file unix.Stat_t
	testenv.Check(unix.Stat(b.model, &file))
	disk := fmt.Sprintf("%d:%d", unix.Major(file.Dev), unix.Minor(file.Dev))
	// Only a whole disk can be limited. A partition's folder lies within its disk's.
	if whole, err := os.ReadFile("/sys/dev/block/" + disk + "/../dev"); err == nil {
		disk = strings.TrimSpace(string(whole))
	}
	confine.Reads(t, cmd, disk, 200*mib)
}

func quota(cores float64, period time.Duration) plant {
	return func(t *testing.T, cmd *exec.Cmd) { confine.CPU(t, cmd, time.Duration(cores*float64(period)), period) }
}

func memory(bytes int64) plant {
	return func(t *testing.T, cmd *exec.Cmd) { confine.Memory(t, cmd, bytes) }
}

func fakeCards(t *testing.T, cmd *exec.Cmd) {
	env := fakegpu.Env(t, fakegpu.NVML)
	t.Setenv("FAKE_GPU_STATE", strings.TrimPrefix(env[2], "FAKE_GPU_STATE="))
	fakegpu.NewMachine(2)
	cmd.Env = append(cmd.Env, append(env, "CUDA_VISIBLE_DEVICES=0,1")...)
}

// What a case looks at.

func verdict(group string) func(*profile.Run) string {
	return func(run *profile.Run) string { return run.Diagnosis.Verdicts[group].Cause }
}

func worstStall(run *profile.Run) string {
	return append(run.Diagnosis.Stalls, profile.Stall{})[0].Cause
}

func warnings(run *profile.Run) string {
	var rules []string
	for _, f := range run.Diagnosis.Findings {
		if f.Severity != profile.Info {
			rules = append(rules, f.Rule)
		}
	}
	if rules == nil {
		return "no warning"
	}
	return strings.Join(rules, ", ")
}

func healthy(run *profile.Run) string { return verdict("decode")(run) + ", " + warnings(run) }

// reliably fails t unless trial holds in 19 runs of 20. After a miss, fewer
// runs cannot show that, so it goes on to 20.
func reliably(t *testing.T, trial func(*testing.T) bool) (right, runs int) {
	for ; runs < *trials || (runs-right == 1 && runs < 20); runs++ {
		skipped := false
		t.Run("", func(t *testing.T) {
			defer func() { skipped = t.Skipped() }()
			if trial(t) {
				right++
			}
		})
		if skipped {
			t.Skipf("a run could not be made; %d of %d before it were right", right, runs)
		}
	}
	if right*20 < runs*19 {
		t.Errorf("right in %d of %d runs", right, runs)
	}
	return right, runs
}

func TestPlanted(t *testing.T) {
	b := newBench(t)
	const period = 100 * time.Millisecond
	decode := verdict("decode")
	table := "| planted | workload | expected | runs right |\n|---|---|---|---|\n"
	for _, c := range []struct {
		planted, workload string
		plants            []plant
		look              func(*profile.Run) string
		want              string
	}{
		{"nothing", "compute|2", nil, healthy, "cpu, no warning"},
		{"nothing", "llama.cpp|-n 40 -threads 2", nil, healthy, "cpu, no warning"},
		{"one thread", "compute|1", nil, healthy, "cpu_one_thread, no warning"},
		{"one thread", "llama.cpp|-n 20 -threads 1", nil, healthy, "cpu_one_thread, no warning"},
		{"a sleep", "sleep", nil, healthy, "waiting, no warning"},
		{"a quota of 0.3 cores", "compute|2", []plant{quota(0.3, period)}, decode, "cpu_quota"},
		{"a quota of 0.3 cores", "llama.cpp|-n 12 -threads 2", []plant{quota(0.3, period)}, decode, "cpu_quota"},
		{"a rival on each core", "compute|2", []plant{b.rivals}, decode, "cpu_contention"},
		{"a rival on each core", "llama.cpp|-n 8 -threads 2", []plant{b.rivals}, decode, "cpu_contention"},
		{"8 threads", "compute|8", nil, decode, "cpu_oversubscribed"},
		{"8 threads", "llama.cpp|-n 20 -threads 8", nil, decode, "cpu_oversubscribed"},
		{"too little memory", "weights|MODEL", []plant{b.cold, memory(80 * mib)}, decode, "memory_thrash"},
		{"too little memory", "llama.cpp|-n 8 -threads 2", []plant{b.cold, memory(160 * mib)}, decode, "memory_thrash"},
		{"a cold file", "weights|MODEL", []plant{b.cold, b.slowDisk}, verdict("load"), "disk"},
		{"a cold file", "llama.cpp|-n 2 -threads 2", []plant{b.cold, b.slowDisk}, verdict("load"), "disk"},
		{"garbage", "garbage|25", nil, decode, "gc"},
		{"a contended mutex", "mutex|1", nil, decode, "lock_contention"},
		{"a busy card (fake)", "gpu|busy", []plant{fakeCards}, healthy, "gpu, no warning"},
		{"a hot card (fake)", "gpu|hot", []plant{fakeCards}, decode, "gpu_throttled"},
		{"uneven cards (fake)", "gpu|uneven", []plant{fakeCards}, decode, "gpu_imbalance"},
		{"a starved card (fake)", "gpu|idle", []plant{fakeCards}, decode, "gpu_waits_for_host"},
		{"1 MiB a request lost on the heap", "requests|heap leak", nil, warnings, "memory_growth"},
		{"1 MiB a request lost off it", "requests|native leak", nil, warnings, "memory_growth"},
		{"a goroutine a request", "requests|goroutine leak", nil, warnings, "goroutine_growth"},
		{"a cache that levels off", "requests|cache", nil, warnings, "no warning"},
		{"the collector's sawtooth", "requests|sawtooth", nil, warnings, "no warning"},
		{"stall: another request's prefill", "stall|prefill", nil, worstStall, "other_phase"},
		{"stall: SIGSTOP", "stall|pause", nil, worstStall, "process_paused"},
		{"stall: a burst under a quota", "stall|burst", []plant{quota(0.2, period)}, worstStall, "cpu_quota"},
		{"stall: fresh memory", "stall|fresh memory", nil, worstStall, "page_faults"},
		{"stall: evicted weights", "stall|MODEL", []plant{b.cold}, worstStall, "page_faults"},
	} {
		engine := "Go"
		if strings.HasPrefix(c.workload, "llama.cpp") {
			engine = "llama.cpp"
		}
		t.Run(engine+" "+c.planted, func(t *testing.T) {
			right, runs := reliably(t, func(t *testing.T) bool {
				run := b.run(t, c.workload, c.plants...)
				if c.look(run) != c.want {
					t.Logf("got %s\n%v\n%s", c.look(run), run, testenv.Must(json.Marshal([]any{run.Groups, run.Growth, run.Diagnosis.Stalls})))
				}
				return c.look(run) == c.want
			})
			table += fmt.Sprintf("| %s | %s | %s | %d of %d |\n", c.planted, engine, c.want, right, runs)
		})
	}
	t.Log("\n" + table)
}

// Each case does what its verdict advises, and logs tokens a second before and after.
func TestAdviceRemovesTheCause(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		cause, before, after string
		plants               []plant
	}{
		{"cpu_one_thread", "llama.cpp|-n 20 -threads 1", "llama.cpp|-n 20 -threads 2", nil},
		{"memory_thrash", "llama.cpp|-n 8 -threads 2", "llama.cpp|-n 8 -threads 2", []plant{b.cold, memory(160 * mib)}},
		{"gc", "garbage|25", "garbage|3000", nil},
		{"lock_contention", "mutex|1", "mutex|0", nil},
	} {
		t.Run(c.cause, func(t *testing.T) {
			reliably(t, func(t *testing.T) bool {
				before, after := b.run(t, c.before, c.plants...), b.run(t, c.after)
				was, is := verdict("decode")(before), verdict("decode")(after)
				t.Logf("%s at %.1f tokens/s, then %s at %.1f", was, *before.Groups["decode"].TokensPerS, is, *after.Groups["decode"].TokensPerS)
				return was == c.cause && is != c.cause
			})
		})
	}
}
