package session

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// faultyDisk is a real directory whose writes can fail or hang.
type faultyDisk struct {
	store.Files
	mu    sync.Mutex
	err   error
	stall chan struct{}
}

func (d *faultyDisk) set(err error, stall chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = err
	d.stall = stall
}

func (d *faultyDisk) Append(name string, data []byte) error {
	d.mu.Lock()
	err, stall := d.err, d.stall
	d.mu.Unlock()
	if stall != nil {
		<-stall
	}
	if err != nil {
		return err
	}
	return d.Files.Append(name, data)
}

func (d *faultyDisk) Replace(name string, data []byte) error {
	d.mu.Lock()
	err := d.err
	d.mu.Unlock()
	if err != nil {
		return err
	}
	return d.Files.Replace(name, data)
}

func start(t *testing.T, limit int64) (*Session, *faultyDisk) {
	cfg := NewConfig(t.TempDir())
	disk := &faultyDisk{Files: store.OnDisk(cfg.Dir)}
	cfg.Files = disk
	cfg.DiskLimit = limit
	cfg.Quiet = true
	cfg.Sampler.GPUs = []string{"none"}
	return Start(cfg), disk
}

// serve runs requests of 10 tokens in 10 ms, and returns how long that took.
// Names that do not compress make the recording grow by some 100 kB a second.
func serve(s *Session, requests int) time.Duration {
	begun := time.Now()
	random := rand.New(rand.NewPCG(1, 1))
	for range requests {
		span := s.Recorder.Begin("decode", phase.Tokens(10))
		timer := s.Recorder.NewTimer()
		for range 10 {
			time.Sleep(time.Millisecond)
			timer.Token()
		}
		timer.End(nil)
		span.End()
		var noise profile.Values
		for i := range 100 {
			noise.Add(fmt.Sprint("noise", i), random.Int64N(1e15))
		}
		s.Recorder.Sample("", time.Now(), noise)
	}
	return time.Since(begun)
}

func checkReplay(t *testing.T, s *Session, requests float64) {
	t.Helper()
	testenv.Check(s.Stop())
	replayed := checkReplayEqualsRunFile(t, s)
	testenv.Near(t, "tokens", &replayed.Throughput.OutputTokens, 10*requests, 0)
	testenv.Near(t, "the group's tokens", replayed.Groups["decode"].Tokens, 10*requests, 0)
}

// sizeOf returns the bytes of all the files beneath dir.
func sizeOf(dir string) (size int64) {
	testenv.Check(filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			size += testenv.Must(e.Info()).Size()
		}
		return err
	}))
	return size
}

func TestADiskThatStaysFullSaysHowMuchIsMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, disk := startSlowly(t.TempDir(), DefaultDiskLimit)
		time.Sleep(2 * time.Second) // it flushes at 0.7 s, 1.7 s and so on
		disk.set(syscall.ENOSPC, nil)
		time.Sleep(10 * time.Second)
		synctest.Wait()

		// A copy has no lock, so it is what a kill would leave.
		killed := t.TempDir()
		testenv.Check(os.CopyFS(killed, os.DirFS(s.Dir())))
		run := testenv.Must(replay.LoadRange(killed, replay.Range{}))
		testenv.Mentions(t, run.Notes, "after at least 11.7 s, and at least the last 10.0 s could not be written (no space left on device); the recording ends at 1.70 s")

		if err := s.Stop(); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("Stop returned %v, want ENOSPC", err)
		}
		run = testenv.Must(replay.LoadRange(s.Dir(), replay.Range{}))
		testenv.Mentions(t, run.Notes, "stopped after 12.0 s, but the last 10.3 s could not be written")
		if notes := strings.Join(run.Notes, "\n"); strings.Contains(notes, "last second") {
			t.Errorf("a note still speaks of the last second:\n%s", notes)
		}
	})
}

func TestFullDiskThatClears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, disk := start(t, DefaultDiskLimit)
		serve(s, 150)
		disk.set(syscall.ENOSPC, nil)
		serve(s, 300)
		if !errors.Is(s.Err(), syscall.ENOSPC) {
			t.Errorf("Err = %v, want ENOSPC", s.Err())
		}
		disk.set(nil, nil)
		serve(s, 700)
		if s.Err() != nil {
			t.Errorf("Err = %v after the disk cleared", s.Err())
		}
		checkReplay(t, s, 1150)
		testenv.Mentions(t, s.Report().Notes, "detail was lost")
	})
}

func TestStalledDiskBlocksNoCaller(t *testing.T) {
	testenv.NoRace(t)
	synctest.Test(t, func(t *testing.T) {
		s, disk := start(t, DefaultDiskLimit)
		stall := make(chan struct{})
		disk.set(nil, stall)
		took := serve(s, 3000)
		if took != 30*time.Second {
			t.Errorf("30 s of work took %v", took)
		}
		if !errors.Is(s.Err(), store.ErrStalled) {
			t.Errorf("Err = %v, want ErrStalled", s.Err())
		}
		close(stall)
		serve(s, 100)
		checkReplay(t, s, 3100)
	})
}

func TestStopGivesUpOnAStalledDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, disk := start(t, DefaultDiskLimit)
		stall := make(chan struct{})
		defer synctest.Wait() // for the writes that go on behind, before the directory is removed
		defer close(stall)
		disk.set(nil, stall)
		serve(s, 10)
		begun := time.Now()
		err := s.Stop()
		if !errors.Is(err, store.ErrStalled) || time.Since(begun) != 3*time.Second {
			t.Errorf("Stop returned %v after %v, want ErrStalled after 3 s", err, time.Since(begun))
		}
	})
}

func TestDiskLimitKeepsTotalsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		s, _ := start(t, limit)
		for range 15 {
			serve(s, 100)
			synctest.Wait()
			if size := sizeOf(s.Dir()); size > limit {
				t.Fatalf("the recording takes %d bytes, over its limit", size)
			}
		}
		checkReplay(t, s, 1500)
		testenv.Mentions(t, s.Report().Notes, "reached its limit")
	})
}
