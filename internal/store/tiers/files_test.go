package tiers_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// The run has 2 requests in each second. Its minutes end at 37 s, 97 s and so on.
const (
	shortRate   = 2
	shortLength = 200 * time.Second
)

// shortRun returns a new directory with a run whose detail is all there.
func shortRun(t *testing.T) string {
	dir := t.TempDir()
	s := startServer(store.OnDisk(dir), 256<<20, shortRate, 1)
	s.serve(shortLength, time.Second)
	testenv.Check(s.stop())
	return dir
}

func between(from, to time.Duration) replay.Range {
	return replay.Range{From: replay.Offset(from), To: replay.Offset(to)}
}

func checkCount(t *testing.T, what string, run *profile.Run, seconds float64) {
	t.Helper()
	if n := run.Throughput.Requests; float64(n.OK+n.Failed) != shortRate*seconds || run.DurationS != seconds {
		t.Errorf("%s: %+v in %v s, want %v s; the notes are %q", what, n, run.DurationS, seconds, run.Notes)
	}
}

func edit(path string, change func([]byte) []byte) {
	testenv.Check(os.WriteFile(path, change(testenv.Must(os.ReadFile(path))), 0o644))
}

func TestFilesAsPeopleLeaveThem(t *testing.T) {
	original := shortRun(t)
	recording := func(dir string) string { return filepath.Join(dir, store.RecordingFile) }
	history := func(dir string) string { return filepath.Join(dir, store.HistoryDir) }
	eachSegment := func(dir string, change func([]byte) []byte) {
		for _, path := range testenv.Must(filepath.Glob(filepath.Join(history(dir), "*"))) {
			edit(path, change)
		}
	}
	for name, change := range map[string]func(dir string){
		"a plain copy":        func(string) {},
		"without the history": func(dir string) { testenv.Check(os.RemoveAll(history(dir))) },
		"with a stray file":   func(dir string) { testenv.Tree(history(dir), map[string]string{".DS_Store": "x", "1m.x.jsonl.gz": ""}) },
		"with torn segments":  func(dir string) { eachSegment(dir, func(data []byte) []byte { return data[:len(data)-9] }) },
		"with damaged summaries": func(dir string) {
			eachSegment(dir, func(data []byte) []byte {
				data[len(data)-500] ^= 1
				return data
			})
		},
		"compressed anew": func(dir string) {
			edit(recording(dir), func(data []byte) []byte {
				return store.Compress(testenv.Must(io.ReadAll(testenv.Must(gzip.NewReader(bytes.NewReader(data))))))
			})
		},
	} {
		dir := t.TempDir()
		testenv.Check(os.CopyFS(dir, os.DirFS(original)))
		change(dir)
		checkCount(t, name, testenv.Must(replay.LoadRange(dir, between(20*time.Second, 170*time.Second))), 150)
		h := testenv.Must(replay.Open(dir))
		listed := 0
		notes := testenv.Must(h.Requests(between(20*time.Second, 170*time.Second), func(profile.Request) bool {
			listed++
			return true
		}))
		h.Close()
		if listed != shortRate*150 || len(notes) > 0 {
			t.Errorf("%s: listed %d requests, with the notes %q", name, listed, notes)
		}
	}

	t.Run("damaged detail gives way to the summary", func(t *testing.T) {
		dir := t.TempDir()
		testenv.Check(os.CopyFS(dir, os.DirFS(original)))
		h := testenv.Must(store.OpenRun(store.DiskFolder(dir), nil))
		var offset int64
		for _, b := range h.Parts[0].Blocks() {
			if b.To < 50*second {
				offset += b.Size()
			}
		}
		h.Close()
		edit(recording(dir), func(data []byte) []byte {
			data[offset+100] ^= 1
			return data
		})
		run := testenv.Must(replay.LoadRange(dir, between(45*time.Second, 110*time.Second)))
		checkCount(t, "from the minute's start", run, 110-37)
		testenv.Mentions(t, run.Notes, "damaged")
	})

	t.Run("a new run moves the history aside", func(t *testing.T) {
		testenv.Must(store.Claim(original)).Release()
		if _, err := os.Stat(history(original)); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the history is still there: %v", err)
		}
		testenv.Must(os.Stat(history(filepath.Join(original, "previous"))))
	})
}

// At 50 readings a second, 1 MiB holds far less than a minute of detail.
func TestASmallLimitLeavesNoHoleInTheLastMinute(t *testing.T) {
	for _, length := range []time.Duration{30 * time.Second, 55 * time.Second, 76 * time.Second, 95 * time.Second} {
		dir := t.TempDir()
		s := startServer(store.OnDisk(dir), 1<<20, shortRate, 50)
		s.serve(length, time.Second)
		unfinished := testenv.Must(replay.LoadRange(dir, between(0, length)))
		if missing := length.Seconds() - unfinished.DurationS; missing > 20 {
			t.Errorf("while a run of %v goes on, %v s are missing", length, missing)
		}

		testenv.Check(s.stop())
		run := testenv.Must(replay.LoadRange(dir, between(0, length)))
		checkCount(t, length.String(), run, length.Seconds())
		if run.Status != profile.StatusOK {
			t.Errorf("after %v the status is %q", length, run.Status)
		}
	}
}

// This is how a program written against the first release reads a run.
func TestEveryFileIsAPlainRecording(t *testing.T) {
	dir := t.TempDir()
	s := startServer(store.OnDisk(dir), 1<<20, shortRate, 1)
	s.serve(shortLength, time.Second)
	testenv.Check(s.stop())
	fold := func(path string) *profile.Run {
		f := analyze.New()
		r := profile.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(path))))
		for {
			rec, err := r.Read()
			if errors.Is(err, io.EOF) {
				return f.Run(false)
			}
			testenv.Check(errors.Join(err, f.Add(rec)))
		}
	}
	checkCount(t, "the recording", fold(filepath.Join(dir, store.RecordingFile)), shortLength.Seconds())
	checkCount(t, "the first five minutes of the clock", fold(filepath.Join(dir, store.HistoryDir, "5m.00000001.jsonl.gz")), 157)
}

func TestRecordsComeFromSummariesBeyondMaxDetail(t *testing.T) {
	h := testenv.Must(replay.Open(shortRun(t)))
	defer h.Close()
	h.MaxDetail = 150 << 10
	var summaries, ticks, ended, last int64
	notes := testenv.Must(h.Records(replay.Range{}, func(rec profile.Record) {
		switch {
		case rec.Tick != nil && rec.Tick.T < last:
			t.Errorf("a tick at %d follows one at %d", rec.Tick.T, last)
		case rec.Tick != nil && rec.Tick.Summary:
			summaries++
		case rec.Tick != nil:
			ticks++
			last = rec.Tick.T
		case rec.Batch != nil && rec.Batch.Requests != nil:
			ended += rec.Batch.Requests.Requests.OK + rec.Batch.Requests.Requests.Failed
		}
	}))
	if summaries == 0 || ticks < 40 || ended != shortRate*200 || !strings.Contains(strings.Join(notes, ""), "come from summaries") {
		t.Errorf("got %d summaries, %d ticks and %d requests, with the notes %q", summaries, ticks, ended, notes)
	}
}

// The writer begins new files and deletes segments all the while.
func TestQueriesOfARunThatIsBeingWritten(t *testing.T) {
	dir := t.TempDir()
	s := startServer(store.OnDisk(dir), churnLimit, shortRate, 1)
	s.serve(37*time.Second, time.Minute)
	var writing sync.WaitGroup
	done := make(chan struct{})
	writing.Go(func() {
		defer close(done)
		s.serve(37*time.Second+30*time.Minute, time.Minute)
	})
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		run := testenv.Must(replay.LoadRange(dir, replay.Range{Last: 24 * time.Hour}))
		checkCount(t, "so far", run, run.Stretch.ToS)
	}
	writing.Wait()
	testenv.Check(s.stop())
}
