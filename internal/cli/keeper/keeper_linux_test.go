package keeper

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// start runs a script whose output a keeper passes on to the file to.
func start(t *testing.T, to *os.File, script string, each func(Match)) (*Keeper, *exec.Cmd) {
	k := testenv.Must(Start(Config{
		Outputs:  []Output{{To: to, Tail: true}},
		Patterns: []string{`^(?P<id>a)(?P<id>\d+)`, `\d`},
	}))
	testenv.Check(k.Err)
	t.Cleanup(k.Close)
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = k.Streams[0]
	testenv.Check(cmd.Start())
	k.Follow(0, func(note string) { t.Error(note) }, each)
	return k, cmd
}

func tempFile(t *testing.T) *os.File {
	return testenv.Must(os.Create(filepath.Join(t.TempDir(), "out")))
}

func TestOutputPassesAndMatchesAreReported(t *testing.T) {
	to := tempFile(t)
	var got string
	k, cmd := start(t, to, `yes no | head -100; printf 'a12\rb3\r\nlast'`, func(m Match) { got += fmt.Sprintln(m.Pattern, m.Groups) })
	testenv.Check(cmd.Wait())
	summary, ok := k.Finish()
	if want := "0 map[id:a12]\n1 map[]\n"; got != want || !ok {
		t.Errorf("the matches are %q, want %q", got, want)
	}
	if tail := summary.Tail; len(tail) != 40 || strings.Join(tail[36:], " ") != "no a12 b3 last" {
		t.Errorf("the tail is %q", tail)
	}
	if out := string(testenv.Must(os.ReadFile(to.Name()))); out != strings.Repeat("no\n", 100)+"a12\rb3\r\nlast" {
		t.Errorf("the output is %q", out)
	}
}

func TestPausedScopeDoesNotHoldTheCommandUp(t *testing.T) {
	const lines = 2 * maxQueued
	resume := make(chan struct{})
	matches := 0
	to := tempFile(t)
	k, cmd := start(t, to, fmt.Sprint("yes 12345678901234567890 | head -", lines), func(Match) {
		<-resume
		matches++
	})
	testenv.Check(cmd.Wait())
	close(resume)
	summary, _ := k.Finish()
	if summary.Dropped == 0 || matches+summary.Dropped != lines {
		t.Errorf("%d matches came and %d were dropped, of %d", matches, summary.Dropped, lines)
	}
	if n := bytes.Count(testenv.Must(os.ReadFile(to.Name())), []byte("\n")); n != lines {
		t.Errorf("%d lines were passed on, want %d", n, lines)
	}
}

func TestCommandLearnsThatItsReaderHasGone(t *testing.T) {
	reader, to, err := os.Pipe()
	testenv.Check(err)
	testenv.Check(reader.Close())
	k, cmd := start(t, to, "exec yes", func(Match) {})
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "broken pipe") {
		t.Errorf("the command ended with %v", err)
	}
	k.Finish()
}

func TestFullDiskDoesNotKillTheCommand(t *testing.T) {
	k, cmd := start(t, testenv.Must(os.OpenFile("/dev/full", os.O_WRONLY, 0)), "head -c 1000000 /dev/zero", func(Match) {})
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	k.Finish()
}

func TestProcessThatOutlivesTheCommandKeepsItsFile(t *testing.T) {
	to := tempFile(t)
	fifo := filepath.Join(t.TempDir(), "fifo")
	k, cmd := start(t, to, "mkfifo "+fifo+"; cat "+fifo+" &", func(Match) {})
	testenv.Check(cmd.Wait())
	k.Finish()
	k.Close()

	daemon := testenv.Must(os.OpenFile(fifo, os.O_WRONLY, 0))
	testenv.Must(io.WriteString(daemon, "later"))
	testenv.Check(daemon.Close())
	<-k.exited
	if out := string(testenv.Must(os.ReadFile(to.Name()))); out != "later" {
		t.Errorf("the output is %q", out)
	}
}

// This is the path for systems that cannot start the keeper's process.
func TestKeeperInsideScope(t *testing.T) {
	to := tempFile(t)
	source, stream, err := os.Pipe()
	testenv.Check(err)
	k := &Keeper{Streams: []*os.File{stream}}
	testenv.Check(k.startInside(Config{Outputs: []Output{{To: to}}, Patterns: []string{"b"}}, []*os.File{source}))
	testenv.Must(stream.WriteString("a\nb\n"))
	matches := 0
	k.Follow(0, func(note string) { t.Error(note) }, func(Match) { matches++ })
	k.Finish()
	k.Close()
	if out := string(testenv.Must(os.ReadFile(to.Name()))); out != "a\nb\n" || matches != 1 {
		t.Errorf("%d matches in the output %q", matches, out)
	}
}
