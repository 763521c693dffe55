package sampler

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

func sampleASecond(t *testing.T) *profile.Run {
	return sample(t, Config{}, func(*Sampler, *phase.Recorder) { time.Sleep(time.Second) })
}

// wantOnlyNewNotes checks that each note that an ordinary run lacks mentions one of those reasons.
func wantOnlyNewNotes(t *testing.T, run *profile.Run, reasons ...string) {
	t.Helper()
	ordinary := strings.Join(sampleASecond(t).Notes, "\n")
next:
	for _, note := range run.Notes {
		for _, reason := range reasons {
			if strings.Contains(note, reason) {
				continue next
			}
		}
		if !strings.Contains(ordinary, note) {
			t.Errorf("a false reason: %s", note)
		}
	}
}

func limitDescriptors(t *testing.T, n uint64) (restore func()) {
	var old unix.Rlimit
	testenv.Check(unix.Getrlimit(unix.RLIMIT_NOFILE, &old))
	testenv.Check(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: n, Max: old.Max}))
	restore = func() { testenv.Check(unix.Setrlimit(unix.RLIMIT_NOFILE, &old)) }
	t.Cleanup(restore)
	return restore
}

func TestRunningOutOfDescriptorsIsToldAndOutlived(t *testing.T) {
	ordinary := sampleASecond(t)
	restore := limitDescriptors(t, 0)
	run := sample(t, Config{}, func(*Sampler, *phase.Recorder) {
		time.Sleep(750 * time.Millisecond)
		restore()
		time.Sleep(5 * time.Second)
	})
	testenv.Mentions(t, run.Notes, "file descriptors ran out")
	wantOnlyNewNotes(t, run, "file descriptors")
	testenv.Near(t, "the memory limit", run.Host.MemoryLimitBytes, float64(*ordinary.Host.MemoryLimitBytes), 0)
	testenv.Near(t, "processes", run.Total.CPU.ProcessesPeak, 1, 0)
	if run.Total.Memory.RSSPeakBytes == nil || (run.Total.Pressure.CPUShare == nil) != (ordinary.Total.Pressure.CPUShare == nil) {
		t.Errorf("readings did not come back: %+v", run.Total)
	}
}

func TestSamplerLeavesAProgramItsLastDescriptors(t *testing.T) {
	open := func() int { return len(testenv.Must(os.ReadDir("/proc/self/fd"))) }
	sampleASecond(t) // The Go runtime opens some of its own on first use.
	before := open()
	limitDescriptors(t, uint64(before+8))
	run := sample(t, Config{}, func(*Sampler, *phase.Recorder) {
		time.Sleep(1250 * time.Millisecond)
		if held := open() - before; held > 4 {
			t.Errorf("it holds %d of the last 8", held)
		}
	})
	wantOnlyNewNotes(t, run)
}

func TestProcessThatHasExitedIsNotBlamedOnTheKernel(t *testing.T) {
	cmd := exec.Command("true")
	testenv.Check(cmd.Start())
	var info unix.Siginfo
	testenv.Check(unix.Waitid(unix.P_PID, cmd.Process.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil))
	follow := func(s *Sampler, _ *phase.Recorder) {
		s.Follow(cmd.Process.Pid, true)
		time.Sleep(time.Second)
	}
	unreaped := sample(t, Config{Outside: true}, follow)
	testenv.Check(cmd.Wait())
	reaped := sample(t, Config{Outside: true}, follow)
	for _, run := range []*profile.Run{unreaped, reaped} {
		testenv.Mentions(t, run.Notes, "resident memory is not measured: the process had already exited")
		wantOnlyNewNotes(t, run, "had already exited")
	}
}

// The fold leaves out a reading that has no row in the table, with a note.
func TestEveryReadingHasARow(t *testing.T) {
	for _, note := range sampleASecond(t).Notes {
		if strings.Contains(note, "does not know") {
			t.Error(note)
		}
	}
}

func TestCoresAreThoseOfAllThreads(t *testing.T) {
	var every unix.CPUSet
	testenv.Check(unix.SchedGetaffinity(os.Getpid(), &every))
	if every.Count() < 2 {
		t.Skip("this needs two cores")
	}
	var first unix.CPUSet
	for cpu := 0; first.Count() == 0; cpu++ {
		if every.IsSet(cpu) {
			first.Set(cpu)
		}
	}
	// This pins the main thread alone, as OMP_PROC_BIND does.
	testenv.Check(unix.SchedSetaffinity(os.Getpid(), &first))
	defer func() { testenv.Check(unix.SchedSetaffinity(os.Getpid(), &every)) }()
	tree := procfs.NewTree("/proc", os.Getpid(), 0)
	defer tree.Close()
	tree.Walk(os.Getpid(), 0)
	if got := tree.AllowedCPUs(0); got != every {
		t.Errorf("got %d cores, want %d", got.Count(), every.Count())
	}
}
