package scope_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/confine"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func init() {
	programs["spikes"] = spikes
	programs["hold"] = hold
	programs["grow"] = grow
	programs["small disk"] = smallDisk
}

// spikes samples so slowly that no tick can see either spike.
func spikes(args []string) {
	opts := []scope.Option{scope.WithRates(0.1, 0.1)}
	if args[1] == "true" {
		opts = append(opts, scope.WithExactPeaks())
	}
	defer scope.Start(args[0], opts...).Stop()
	scope.Mark("before")
	scope.Mark("spike")
	testenv.Touch(200 * mib)()
	scope.Mark("calm")
	scope.Mark("lesser spike")
	testenv.Touch(100 * mib)()
}

func TestSpikeShowsInItsOwnPhase(t *testing.T) {
	for _, exact := range []bool{false, true} {
		dir := t.TempDir()
		testenv.Must(testenv.Child(t, "spikes", dir, strconv.FormatBool(exact)).Output())
		run := load(t, dir)
		base := float64(*run.Groups["before"].Memory.RSSPeakBytes)
		spike := run.Groups["spike"].Memory
		calm := run.Groups["calm"].Memory
		lesser := run.Groups["lesser spike"].Memory
		testenv.Near(t, "the spike", spike.RSSPeakBytes, base+200*mib, 4*mib)
		testenv.Near(t, "the calm after it", calm.RSSPeakBytes, base, 4*mib)
		testenv.Near(t, "the run", run.Total.Memory.RSSPeakBytes, base+200*mib, 4*mib)
		if !*spike.RSSPeakExact || *lesser.RSSPeakExact != exact || *spike.HeapPeakBytes > 20*mib {
			t.Errorf("with exact peaks %v: the spike is exact: %v, and the lesser: %v", exact, *spike.RSSPeakExact, *lesser.RSSPeakExact)
		}
		if exact {
			testenv.Near(t, "the lesser spike", lesser.RSSPeakBytes, base+100*mib, 4*mib)
		}
	}
}

func TestPhaseShorterThanATick(t *testing.T) {
	const repeats = 20
	const each = 3 * time.Millisecond
	var kernel time.Duration
	run := measure(t, func(*scope.Profile) {
		for range repeats {
			busy := scope.Phase("busy")
			before := testenv.ProcessCPU()
			testenv.Burn(each)
			kernel += testenv.ProcessCPU() - before
			busy.End()
			testenv.Burn(each) // outside the phase, but in the same ticks
		}
	})
	testenv.Near(t, "CPU time", run.Groups["busy"].CPU.Seconds, kernel.Seconds(), 0.1*kernel.Seconds())
}

// await polls until done holds.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for " + what)
		}
	}
}

// hold takes 100 MiB and 200 ms of CPU time, in a phase if given a directory,
// and keeps the memory until its input ends.
func hold(args []string) {
	defer scope.Start(args[0]).Stop()
	scope.Mark("load")
	scope.Mark("decode")
	defer testenv.Touch(100 * mib)()
	testenv.Burn(200 * time.Millisecond)
	fmt.Println(int64(testenv.Status("VmRSS")))
	testenv.Must(io.Copy(io.Discard, os.Stdin))
}

func startHolder(t *testing.T, dir string) (cmd *exec.Cmd, stdin io.Closer, rss float64) {
	t.Helper()
	cmd = testenv.Child(t, "hold", dir)
	stdin = testenv.Must(cmd.StdinPipe())
	stdout := testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())
	testenv.Must(fmt.Fscan(bufio.NewReader(stdout), &rss))
	return cmd, stdin, rss
}

func TestChildProcessCounts(t *testing.T) {
	var rss float64
	var used time.Duration
	run := measure(t, func(p *scope.Profile) {
		cmd, stdin, childRSS := startHolder(t, "")
		await(t, "the child's memory", func() bool {
			m := p.Report().Total.Memory
			return m.ChildrenPeakBytes != nil && *m.ChildrenPeakBytes > 100*mib && *m.PSSPeakBytes > 100*mib
		})
		testenv.Check(errors.Join(stdin.Close(), cmd.Wait()))
		rss = childRSS
		used = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	})
	m := run.Total.Memory
	testenv.Near(t, "the child's memory", m.ChildrenPeakBytes, rss, 4*mib)
	testenv.Near(t, "the exited child's CPU time", run.Total.CPU.ChildrenS, used.Seconds(), 0.02)
	if len(run.Processes) != 2 || run.Processes[0].PID != os.Getpid() {
		t.Fatalf("processes = %+v, want this one and its child", run.Processes)
	}
	testenv.Near(t, "the child's own peak", run.Processes[1].RSSPeakBytes, rss, 4*mib)
	if *m.RSSPeakBytes <= *m.ChildrenPeakBytes || *m.RSSPeakExact {
		t.Errorf("the tree's peak is %d, exact: %v; want the sum, and sampled", *m.RSSPeakBytes, *m.RSSPeakExact)
	}
}

func checkInterrupted(t *testing.T, run *profile.Run, peak, tolerance float64) {
	t.Helper()
	if last := run.Phases[len(run.Phases)-1]; run.Status != profile.StatusInterrupted || last.Name != "decode" || !last.Unfinished {
		t.Errorf("status %s with phases %+v; want interrupted in decode", run.Status, run.Phases)
	}
	testenv.Near(t, "the open phase's peak", run.Groups["decode"].Memory.RSSPeakBytes, peak, tolerance)
}

func TestSIGKILL(t *testing.T) {
	dir := t.TempDir()
	cmd, _, rss := startHolder(t, dir)
	await(t, "the recording", func() bool {
		run, _, err := replay.Load(dir)
		return err == nil && run.Groups["decode"] != nil && run.Groups["decode"].WallS > 0.3
	})
	testenv.Check(cmd.Process.Kill())
	_ = cmd.Wait() // it reports the signal
	checkInterrupted(t, load(t, dir), rss, 0.05*rss)

	testenv.Check(scope.Start(dir).Stop())
	checkInterrupted(t, load(t, filepath.Join(dir, "previous")), rss, 0.05*rss)
}

// grow takes memory until it is killed, well within a second.
func grow(args []string) {
	defer scope.Start(args[0]).Stop()
	scope.Mark("load")
	scope.Mark("decode")
	for range 200 {
		testenv.Touch(2 * mib)
		time.Sleep(4 * time.Millisecond)
	}
}

func TestOOMKill(t *testing.T) {
	testenv.NoRace(t)
	dir := t.TempDir()
	cmd := testenv.Child(t, "grow", dir)
	confine.Memory(t, cmd, 200*mib)
	err := cmd.Run()
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Fatalf("the child ended with %v, want a kill", err)
	}
	run := load(t, dir)
	checkInterrupted(t, run, 200*mib, 30*mib)
	testenv.Near(t, "the limit", run.Host.MemoryLimitBytes, 200*mib, 0)
	if f := run.Diagnosis.Findings; len(f) == 0 || f[0].Rule != "oom_killed" || f[0].Group != "decode" {
		t.Errorf("findings = %+v, want oom_killed in decode", f)
	}
}

// smallDisk has the kernel refuse writes past 4 kB, as a full disk does.
func smallDisk(args []string) {
	signal.Ignore(syscall.SIGXFSZ)
	testenv.Check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: 4096}))
	p := scope.Start(args[0])
	for i := range 200 {
		scope.Phase(strconv.Itoa(i)).End()
	}
	fmt.Print(errors.Is(p.Stop(), syscall.EFBIG), len(p.Report().Groups))
}

func TestRefusedWritesLeaveAReadableRecording(t *testing.T) {
	dir := t.TempDir()
	if got := string(testenv.Must(testenv.Child(t, "small disk", dir).Output())); got != "true 200" {
		t.Errorf("the child printed %q, want the error from Stop and a whole report", got)
	}
	if run := load(t, dir); run.Status != profile.StatusInterrupted {
		t.Errorf("status = %s", run.Status)
	}
}

func TestBriefChildrenStayInTheirPhase(t *testing.T) {
	var used time.Duration
	run := measure(t, func(*scope.Profile) {
		for range 5 {
			scope.Mark("child")
			cmd := exec.Command("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
			testenv.Check(cmd.Run())
			used += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			scope.Mark("calm")
			testenv.Burn(30 * time.Millisecond)
		}
	}, scope.WithGPUs("none"))
	testenv.Near(t, "the children's time", run.Groups["child"].CPU.ChildrenS, used.Seconds(), 0.001)
	testenv.Absent(t, "children's time after them", run.Groups["calm"].CPU.ChildrenS)
	testenv.Absent(t, "children's memory after them", run.Groups["calm"].Memory.ChildrenPeakBytes)
}

var spinSink float64

//go:noinline
func addUp(n int) {
	for i := range n {
		spinSink += float64(i)
	}
}

//go:noinline
func multiply(n int) {
	for range n {
		spinSink *= 1.0000001
	}
}

func TestHotspots(t *testing.T) {
	testenv.NoRace(t)
	work := func(f func(int)) {
		for start := testenv.ProcessCPU(); testenv.ProcessCPU()-start < 300*time.Millisecond; {
			f(1e6)
		}
	}
	run := measure(t, func(*scope.Profile) {
		defer scope.Phase("outer").End()
		inner := scope.Phase("inner")
		work(addUp)
		inner.End()
		work(multiply)
	}, scope.WithHotspots())
	for group, want := range map[string]string{"inner": ".addUp", "outer": ".multiply"} {
		if spots := run.Groups[group].Hotspots; len(spots) == 0 || !strings.HasSuffix(spots[0].Function, want) || spots[0].Share < 0.7 {
			t.Errorf("%s: %+v", group, spots)
		}
	}
}
