package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/confine"
	"github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/fakeserver"
	"github.com/scope/scope/internal/testkit/testenv"
)

// sweepOf returns a sweep that runs in a new directory. The test fails if a process stays there.
func sweepOf(t *testing.T, spec string, flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "scope", append([]string{"sweep", "spec.yaml"}, flags...)...)
	cmd.Dir = testenv.Tree(t.TempDir(), map[string]string{"spec.yaml": spec})
	t.Cleanup(func() {
		for _, link := range testenv.Must(filepath.Glob("/proc/[0-9]*/cwd")) {
			if dir, _ := os.Readlink(link); dir == cmd.Dir {
				t.Errorf("%s was left behind", filepath.Dir(link))
			}
		}
	})
	return cmd
}

// results returns the rows of a sweep's results.csv, by the names of the columns.
func results(cmd *exec.Cmd) (rows []map[string]string) {
	file := testenv.Must(os.Open(filepath.Join(cmd.Dir, "out/results.csv")))
	defer file.Close()
	table := testenv.Must(csv.NewReader(file).ReadAll())
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, cell := range cells {
			row[table[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

// interruptAt sends Ctrl-C once a line of progress matches, after passing the match to then.
func interruptAt(t *testing.T, cmd *exec.Cmd, pattern string, then func(match string)) {
	lines := bufio.NewScanner(testenv.Must(cmd.StderrPipe()))
	testenv.Check(cmd.Start())
	for lines.Scan() {
		t.Log(lines.Text())
		if match := regexp.MustCompile(pattern).FindString(lines.Text()); match != "" {
			then(match)
			testenv.Check(cmd.Process.Signal(os.Interrupt))
		}
	}
	_ = cmd.Wait() // the caller checks the code
}

// Each would otherwise wait for a timeout of ten minutes.
func TestBrokenServersEndTheirCase(t *testing.T) {
	for fault, want := range map[string]struct{ reason, logLine string }{
		"crash":   {"it exited with code 1", "assertion failed"},
		"child":   {"a child process of the server ended", "the engine died"},
		"unready": {"not ready in 1s", "still loading"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			spec := fmt.Sprintf("command: [sh, -c, 'setsid sleep 600 & exec fakeserver -port {port} -fault %s']\nload: {output_tokens: 2}\n", fault)
			if fault == "unready" {
				spec += "server: {ready_timeout: 1s}"
			}
			cmd := sweepOf(t, spec)
			out, _ := cmd.CombinedOutput()
			row := results(cmd)[0]
			if cmd.ProcessState.ExitCode() != 1 || row["status"] != "failed" || !strings.Contains(row["reason"], want.reason) ||
				!strings.Contains(string(out), "| "+want.logLine) || row["rss_peak_bytes"] == "" || row["tokens_per_s"] != "" {
				t.Errorf("%v\n%s", row, out)
			}
		})
	}
}

func TestInterruptLosesNoFinishedCase(t *testing.T) {
	cmd := sweepOf(t, "grid: {n: [1, 2, 3]}\ncommand: [sh, -c, 'echo {n} >> ran; [ {n} = 1 -o -e resumed ] || sleep 600']")
	interruptAt(t, cmd, `\[2/3\] n=2$`, func(string) {})
	if rows := results(cmd); cmd.ProcessState.ExitCode() != 1 || len(rows) != 1 || rows[0]["status"] != "ok" {
		t.Fatalf("exit code %d, with %v", cmd.ProcessState.ExitCode(), rows)
	}
	again := exec.Command("scope", cmd.Args[1:]...)
	again.Dir = testenv.Tree(cmd.Dir, map[string]string{"resumed": "", "ran": ""})
	testenv.Check(again.Run())
	if ran := string(testenv.Must(os.ReadFile(filepath.Join(cmd.Dir, "ran")))); ran != "2\n3\n" || len(results(cmd)) != 3 {
		t.Errorf("it went on with %q, to %v", ran, results(cmd))
	}
}

func TestHold(t *testing.T) {
	cmd := sweepOf(t, "grid: {n: [1, 2]}\ncommand: [fakeserver, -port, '{port}']\nserver:", "--hold", "n=2")
	interruptAt(t, cmd, `http://[\d.:]+`, func(url string) {
		testenv.Check(testenv.Must(http.Get(url)).Body.Close()) //nolint:bodyclose // it is
	})
	if !cmd.ProcessState.Success() {
		t.Error(cmd.ProcessState)
	}
}

func TestServerThatIsAlreadyUp(t *testing.T) {
	server := httptest.NewServer(&fakeserver.Server{})
	defer server.Close()
	for extra, measured := range map[string]bool{"": false, fmt.Sprint(", pid: ", os.Getpid()): true} {
		cmd := sweepOf(t, fmt.Sprintf("server: {url: '%s/v1'%s}\nload: {rate: 500, output_tokens: 2}", server.URL, extra))
		out, err := cmd.CombinedOutput()
		if row := results(cmd)[0]; err != nil || row["ttft_p50_ms"] == "" || (row["rss_peak_bytes"] != "") != measured {
			t.Errorf("%v: %v\n%s", err, row, out)
		}
	}
	out, _ := sweepOf(t, fmt.Sprintf("command: [fakeserver]\nserver: {url: '%s'}", server.URL)).CombinedOutput()
	if !strings.Contains(string(out), "already answers") {
		t.Errorf("another server was taken for the command's:\n%s", out)
	}
}

func TestSweepOfLlamaServerFindsTheBoundary(t *testing.T) {
	testenv.Slow(t)
	testenv.Tool(t, "llama-server")
	cmd := sweepOf(t, fmt.Sprintf(`
grid: {context: [1024, 4096, 262144, 524288], streams: [1, 4]}
command: [llama-server, -m, %q, -c, "{context}", -np, "{streams}", -t, 2, --port, "{port}", --offline, --fit, "off"]
load: {concurrency: "{streams}", api: completions, prompt_tokens: 4, output_tokens: 8}
window: {measure: 4}`, engine.Model(t, fakemodel.Small)))
	confine.Memory(t, cmd, 400*mib)
	out, err := cmd.CombinedOutput()
	var got []string
	for _, row := range results(cmd) {
		got = append(got, row["status"])
	}
	t.Logf("%s", out)
	if err != nil || strings.Join(got, " ") != "ok ok ok ok oom skipped skipped skipped" {
		t.Errorf("%v, with %v", err, got)
	}
}
