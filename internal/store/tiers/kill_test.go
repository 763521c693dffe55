package tiers_test

import (
	"bufio"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var kills = flag.Int("kills", 2, "how often TestKilledWhileMakingRoom kills")

const (
	churnRate  = 10
	churnLimit = 512 << 10
	churnStep  = 20 * time.Second
)

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"churn": churn})
}

// churn writes as fast as it can to a limit that is soon reached. It begins a new
// file every few flushes, and deletes a segment at nearly every summary.
func churn(args []string) {
	s := startServer(tellingFiles{store.OnDisk(args[0])}, churnLimit, churnRate, 1)
	for until := churnStep; ; until += churnStep {
		s.serve(until, churnStep)
	}
}

// tellingFiles says what it is about to do, so that a kill can be aimed at that step.
type tellingFiles struct{ store.Files }

func (f tellingFiles) Append(name string, data []byte) error {
	if name != store.RecordingFile {
		fmt.Println("append", filepath.Base(name))
	}
	return f.Files.Append(name, data)
}

func (f tellingFiles) Restart(data []byte) error {
	fmt.Println("restart")
	return f.Files.Restart(data)
}

func (f tellingFiles) Remove(name string) error {
	fmt.Println("remove", filepath.Base(name))
	return f.Files.Remove(name)
}

// Each kill comes within a fraction of a millisecond of a step that adds a summary,
// saves requests, begins a new file or deletes a segment.
func TestKilledWhileMakingRoom(t *testing.T) {
	testenv.NoRace(t)
	random := rand.New(rand.NewPCG(5, 6))
	steps := map[string]int{}
	for range *kills {
		dir := t.TempDir()
		cmd := testenv.Child(t, "churn", dir)
		lines := bufio.NewScanner(testenv.Must(cmd.StdoutPipe()))
		testenv.Check(cmd.Start())
		for range 3 + random.IntN(80) {
			lines.Scan()
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Microsecond)
		testenv.Check(cmd.Process.Kill())
		steps[fmt.Sprintf("%.9s", lines.Text())]++
		_ = cmd.Wait() // it reports the kill

		checkReadable(t, dir)
		testenv.Check(os.RemoveAll(dir))
	}
	t.Log("killed just after these began:", steps)
}

func checkReadable(t *testing.T, dir string) {
	t.Helper()
	if size := sizeOf(dir); size > churnLimit {
		t.Errorf("the files take %d bytes", size)
	}
	h := testenv.Must(replay.Open(dir))
	defer h.Close()
	for _, r := range []replay.Range{{}, {Last: 24 * time.Hour}, {Last: 90 * time.Second}} {
		run := testenv.Must(h.Run(r, func(profile.Record) {}))
		// A kill can tear off the last batch and leave its tick.
		ended := run.Throughput.Requests.OK + run.Throughput.Requests.Failed
		lacks := math.Round(run.DurationS*churnRate) - float64(ended)
		if math.Abs(lacks) > churnRate*churnStep.Seconds() || run.Status != profile.StatusInterrupted || (run.Stretch != nil && run.Stretch.MissingS > 0) {
			t.Errorf("%v: %d requests in %v s, with the status %s and the notes %q", r, ended, run.DurationS, run.Status, run.Notes)
		}
	}
	var last int64
	testenv.Must(h.Requests(replay.Range{}, func(r profile.Request) bool {
		if r.End <= last {
			t.Errorf("a request that ended at %d follows one at %d", r.End, last)
		}
		last = r.End
		return true
	}))
}
