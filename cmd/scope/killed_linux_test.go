package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/scope/scope/internal/testkit/testenv"
)

var scopeKills = flag.Int("scope-kills", 1, "how often TestKillingScopeSparesTheCommand kills scope in each setting")

// survivor prints numbered lines and appends markers, while a Go and a Python client
// do the same. Once scope is dead, it checks that the file of markers stays empty.
// "set -e" ends it at any failed write.
const survivor = `set -e
echo "file $SCOPE_MARKERS"
exec 3>> "$SCOPE_MARKERS"
stepper > /dev/null 2>&1 & go=$!
python3 -B -c '
import scope, time
timer = scope.TokenTimer()
while True:
    timer.token()
    time.sleep(0.005)' > /dev/null 2>&1 & python=$!
trap 'kill $go $python' EXIT

line=0
work() { line=$((line + 1)); echo "out $line"; echo "err $line" >&2; echo step >> "$SCOPE_MARKERS"; sleep 0.01; }
until [ -e "$DIR/killed" ]; do work; done
empty=0
while [ $empty -lt 10 ]; do
	work
	if [ -s /dev/fd/3 ] || [ -s "$SCOPE_MARKERS" ]; then empty=0; else empty=$((empty + 1)); fi
	[ $line -lt 2000 ]
done
kill -0 $go $python
echo "finished after $line"`

func TestKillingScopeSparesTheCommand(t *testing.T) {
	testenv.Tool(t, "python3")
	marks := []string{"--mark", "out=step", "--keep-stderr"}
	for i, setting := range []struct {
		name     string
		flags    []string
		terminal bool
	}{
		{name: "markers"},
		{name: "marks", flags: marks},
		{name: "markers on a terminal", terminal: true},
		{name: "marks on a terminal", flags: marks, terminal: true},
	} {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(16, uint64(i)))
			for trial := range *scopeKills {
				// Every second trial counts from scope's own start, to hit its setting up.
				early := trial%2 == 1
				delay := time.Duration(random.Float64() * random.Float64() * float64(300*time.Millisecond))
				out := killScope(t, setting.flags, setting.terminal, early, delay)
				if out != "" || !early {
					checkSurvivor(t, out)
				}
			}
		})
	}
}

// killScope runs the survivor, and kills scope's whole process group after delay. That
// counts from scope's start if early is set, and otherwise from the first output. It
// returns the output, once everything that could add to it has ended.
func killScope(t *testing.T, flags []string, terminal, early bool, delay time.Duration) string {
	dir := t.TempDir()
	cmd := exec.Command("scope", append(append([]string{"run", "-q", "-o", filepath.Join(dir, "out")}, flags...), "--", "sh", "-c", survivor)...)
	cmd.Env = append(os.Environ(), "DIR="+dir, "PYTHONPATH=../../python")
	var output *os.File
	if terminal {
		output = testenv.Must(pty.Start(cmd)) // scope leads the session, as under "ssh -t".
	} else {
		reader, writer, err := os.Pipe()
		testenv.Check(err)
		output = reader
		cmd.Stdout = writer
		cmd.Stderr = writer
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		testenv.Check(cmd.Start())
		testenv.Check(writer.Close())
	}
	defer output.Close()

	var out strings.Builder
	if !early {
		testenv.Must(io.CopyN(&out, output, 1))
	}
	time.Sleep(delay)
	testenv.Check(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait() // It reports the kill.
	testenv.Check(os.WriteFile(filepath.Join(dir, "killed"), nil, 0o600))
	_, _ = io.Copy(&out, output) // A terminal ends with an error.
	return strings.ReplaceAll(out.String(), "\r", "")
}

func checkSurvivor(t *testing.T, out string) {
	t.Helper()
	finished := regexp.MustCompile(`finished after (\d+)\n`).FindStringSubmatch(out)
	if finished == nil {
		t.Fatalf("the command did not finish; its output ends %q", out[max(len(out)-200, 0):])
	}
	for _, stream := range []string{"out", "err"} {
		if got := fmt.Sprint(strings.Count(out, stream+" ")); got != finished[1] {
			t.Errorf("%s lines of %q came through, of %s", got, stream, finished[1])
		}
	}
}
