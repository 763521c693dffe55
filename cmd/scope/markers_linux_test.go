package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// runPython profiles a program that has the Python client at hand.
func runPython(t *testing.T, program string) *profile.Run {
	t.Helper()
	r, _ := run(t, "--", "env", "PYTHONPATH=../../python", testenv.Tool(t, "python3"), "-B", "-W", "error", "-c", "import os, scope, time\n"+program)
	return r
}

func markerNotes(r *profile.Run) []string {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return !strings.Contains(note, "marker") })
}

func TestPythonClientCarriesEverything(t *testing.T) {
	r := runPython(t, `
scope.mark("load", tokens=3)
scope.mark("")
with scope.phase("step", group="decode", tokens=2, batch=4, loss=float("nan")) as step:
    step.add_tokens(3)
scope.gauge("depth", 7)
with scope.TokenTimer(prompt_tokens=9, label="l", request_id="abc", attrs={"tenant": 7}) as timer:
    timer.admit()
    timer.cached(4)
    timer.reasoning(2)
    timer.token()
    timer.usage(output=50, reasoning=20)
    timer.set_status(200)
with scope.TokenTimer() as timer:
    timer.set_status(429)
scope.TokenTimer().end(TimeoutError("a prompt"))
scope.TokenTimer().end(KeyboardInterrupt())
if os.fork() == 0:
    with scope.phase("child"):
        pass
    os._exit(0)
os.wait()
with scope.phase("parent"):
    pass`)
	if notes := markerNotes(r); len(notes) > 0 {
		t.Errorf("the notes are %q", notes)
	}
	testenv.Mentions(t, r.Notes, `meta "loss" was left out`)
	testenv.Near(t, "the mark's tokens", r.Groups["load"].Tokens, 3, 0)
	testenv.Near(t, "the phase's tokens", r.Groups["decode"].Tokens, 5, 0)
	testenv.Near(t, "the gauge", &r.Total.Gauges["depth"].Peak, 7, 0)
	if len(r.Phases) != 4 || string(r.Phases[1].Meta["batch"]) != "4" {
		t.Errorf("the phases are %+v", r.Phases)
	}
	if got := fmt.Sprint(r.Throughput.Errors, r.Throughput.Requests.Cancelled); got != "map[429:1 timeout:1] 1" {
		t.Errorf("errors and cancellations: %s", got)
	}
	q := r.Slowest[slices.IndexFunc(r.Slowest, func(q profile.Request) bool { return q.ID == "abc" })]
	attrs := testenv.Must(json.Marshal(q.Attrs))
	got := fmt.Sprintln(q.Outcome, q.Status, q.Label, string(attrs), q.HasQueue, q.PromptTokens, q.CachedTokens, q.OutputTokens, q.ReasoningTokens)
	if want := `ok 200 l {"tenant":"7"} true 9 4 50 20` + "\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

// A limit on the size of files makes writes fail as a full disk does, even halfway.
const fullForAWhile = `
import resource
def stream(timer, n):
    for _ in range(n):
        timer.token()
with scope.TokenTimer() as timer:
    stream(timer, 100)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(os.environ["SCOPE_MARKERS"]) + 20, limits[1]))
    stream(timer, 100)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    stream(timer, 100)
`

func TestPythonClientWaitsOutAFullDisk(t *testing.T) {
	got := runPython(t, fullForAWhile).Throughput
	if got.OutputTokens != 300 || got.Requests.OK != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestPythonClientTellsWhatItDropped(t *testing.T) {
	r := runPython(t, "scope._MAX_BACKLOG = 9\n"+fullForAWhile)
	// One line was half written, and 9 waited. The first token after that was dropped too.
	testenv.Mentions(t, r.Notes, "could not write 91 marker lines")
	if got := r.Throughput; got != nil && (got.Stalls > 0 || got.Requests.OK > 0) {
		t.Errorf("the damaged request was timed: %+v", got)
	}
}

// scope gets a /dev/shm of its own, which the command fills.
func TestFullFileSystemIsTold(t *testing.T) {
	const script = `m() { echo "{\"event\":\"$1\",\"id\":\"a\"}" >> $SCOPE_MARKERS; }
		m request; for i in $(seq 20); do m token; done
		cat /dev/zero > /dev/shm/filler; sleep 0.8; rm /dev/shm/filler
		m token; m end`
	private := []string{"unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o size=20m none /dev/shm; exec "$@"`, "sh"}
	if err := exec.Command(testenv.Tool(t, "unshare"), append(private[1:], "true")...).Run(); err != nil {
		testenv.Missing(t, "this needs the right to mount: %v", err)
	}
	t.Parallel()
	cmd, result := command(t, "run", "--", "sh", "-c", script)
	testenv.Check(exec.Command(private[0], append(private[1:], cmd.Args...)...).Run())
	r := result()
	testenv.Mentions(t, r.Notes, "was full for a while")
	if got := r.Throughput; got != nil && (got.Stalls > 0 || got.Requests.OK > 0) {
		t.Errorf("the damaged request was timed: %+v", got)
	}
}

func TestNoTemporaryFileIsLeft(t *testing.T) {
	_, out := run(t, "--", "sh", "-c", `printf %s "$SCOPE_MARKERS"`)
	if _, err := os.Lstat(filepath.Dir(out)); !os.IsNotExist(err) {
		t.Errorf("the folder of %q gives %v", out, err)
	}
}

// Four requests of different lengths overlap. The server's own timings are the oracle.
func TestLlamaServersRequestsOverlap(t *testing.T) {
	testenv.Slow(t)
	address := freeLoopbackAddress()
	host, port, _ := strings.Cut(address, ":")
	cmd, result := command(t, "run", "--", testenv.Tool(t, "llama-server"), "-m", engine.Model(t, fakemodel.Medium),
		"--host", host, "--port", port, "-c", "2048", "-np", "4", "-t", "1", "--offline")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	log := bufio.NewScanner(testenv.Must(cmd.StderrPipe()))
	testenv.Check(cmd.Start())
	awaitLine(t, log, `all slots are idle`)

	want := make([]float64, 4)
	var clients sync.WaitGroup
	for i := range want {
		clients.Go(func() { want[i] = serverMilliseconds(address, 20*(i+1)) })
	}
	clients.Wait()
	for range want {
		awaitLine(t, log, `release.*stop processing`)
	}
	testenv.Check(cmd.Process.Signal(syscall.SIGTERM))
	testenv.Check(cmd.Wait())

	var got []float64
	for _, p := range result().Phases {
		if p.Group == "request" {
			got = append(got, (p.EndS-p.StartS)*1e3)
		}
	}
	slices.Sort(got)
	t.Logf("%.0f ms against the server's %.0f", got, want)
	if len(got) != len(want) {
		t.Fatalf("%d requests were seen", len(got))
	}
	for i := range want {
		testenv.Near(t, "a request", &got[i], want[i], 0.03*want[i])
	}
}

func freeLoopbackAddress() string {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

func awaitLine(t *testing.T, log *bufio.Scanner, pattern string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for log.Scan() {
		if wanted.Match(log.Bytes()) {
			return
		}
	}
	t.Fatalf("the log ended before %q", pattern)
}

// serverMilliseconds asks llama-server for n tokens, and returns how long it says that took.
func serverMilliseconds(address string, n int) float64 {
	request := fmt.Sprintf(`{"prompt":"a","n_predict":%d,"ignore_eos":true}`, n)
	resp, err := http.Post("http://"+address+"/completion", "application/json", strings.NewReader(request))
	testenv.Check(err)
	defer resp.Body.Close()
	var reply struct {
		Timings struct {
			Prompt    float64 `json:"prompt_ms"`
			Predicted float64 `json:"predicted_ms"`
		}
	}
	testenv.Check(json.Unmarshal(testenv.Must(io.ReadAll(resp.Body)), &reply))
	return reply.Timings.Prompt + reply.Timings.Predicted
}
