package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/scope/scope/internal/testkit/confine"
	"github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

const mib = 1 << 20

// command returns scope with a subcommand, and where its run.json will be.
func command(t testing.TB, sub string, args ...string) (cmd *exec.Cmd, result func() *profile.Run) {
	dir := t.TempDir()
	cmd = exec.CommandContext(t.Context(), "scope", append([]string{sub, "-q", "-o", dir}, args...)...)
	return cmd, func() *profile.Run { return readRun(dir) }
}

// run returns what scope run recorded and printed. It must succeed.
func run(t testing.TB, args ...string) (*profile.Run, string) {
	t.Helper()
	cmd, result := command(t, "run", args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return result(), string(out)
}

func TestShortLivedChildrenAgainstTimes(t *testing.T) {
	r, out := run(t, "--", testenv.Tool(t, "bash"), "-c", `for n in $(seq 40); do sh -c 'i=0; while [ $i -lt 15000 ]; do i=$((i+1)); done'; done; LC_ALL=C; times`)
	var want float64
	for _, m := range regexp.MustCompile(`0m([\d.]+)s`).FindAllStringSubmatch(out, -1) {
		want += testenv.Must(strconv.ParseFloat(m[1], 64))
	}
	t.Logf("%.3f s against %.3f", *r.Total.CPU.Seconds, want)
	testenv.Near(t, "CPU time", r.Total.CPU.Seconds, want, 0.05*want)
}

func TestForkedWorkersShareMemoryInPSS(t *testing.T) {
	r, _ := run(t, "--", testenv.Tool(t, "python3"), "-c", `
import os, time
weights = b"x" * (100 << 20)
for _ in range(3):
    if os.fork() == 0:
        time.sleep(2)
        os._exit(0)
for _ in range(3):
    os.wait()`)
	t.Logf("RSS %d, PSS %d", *r.Total.Memory.RSSPeakBytes, *r.Total.Memory.PSSPeakBytes)
	testenv.Near(t, "RSS", r.Total.Memory.RSSPeakBytes, 430*mib, 40*mib)
	testenv.Near(t, "PSS", r.Total.Memory.PSSPeakBytes, 115*mib, 15*mib)
}

func TestOOMKillIsNamed(t *testing.T) {
	testenv.NoRace(t)
	cmd, result := command(t, "run", "--", testenv.Tool(t, "python3"), "-c", `import os; os.system('echo grow >> $SCOPE_MARKERS'); b"x" * (1 << 30)`)
	confine.Memory(t, cmd, 150*mib)
	_ = cmd.Run() // the code is checked below
	findings := result().Diagnosis.Findings
	named := len(findings) > 0 && findings[0].Rule == "oom_killed" && findings[0].Group == "grow"
	if cmd.ProcessState.ExitCode() != 137 || !named {
		t.Errorf("exit code %d with\n%v", cmd.ProcessState.ExitCode(), result())
	}
}

func TestTerminalPassesThrough(t *testing.T) {
	cmd, _ := command(t, "run", "--mark", "x=y", "--", "sh", "-c", `test -t 0 -a -t 1 && read -r line && echo "got $line" && exec sleep 60`)
	terminal := testenv.Must(pty.Start(cmd))
	defer terminal.Close()
	testenv.Must(io.WriteString(terminal, "hello\n"))
	readUntil(terminal, "got hello\r\n")
	testenv.Must(io.WriteString(terminal, "\x03"))
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != 128+int(syscall.SIGINT) {
		t.Errorf("after Ctrl-C: %v", err)
	}
}

// checkRates compares a run's rates with those that the program itself printed.
func checkRates(t *testing.T, r *profile.Run, prefill, decode float64) {
	t.Helper()
	t.Logf("prefill %.2f against %.2f, decode %.2f against %.2f\n%v", *r.Groups["prefill"].TokensPerS, prefill, *r.Groups["decode"].TokensPerS, decode, r)
	testenv.Near(t, "prefill", r.Groups["prefill"].TokensPerS, prefill, 0.02*prefill)
	testenv.Near(t, "decode", r.Groups["decode"].TokensPerS, decode, 0.02*decode)
	for _, group := range []string{"load", "prefill", "decode"} {
		if r.Diagnosis.Verdicts[group].Cause == "" {
			t.Errorf("%s has no verdict", group)
		}
	}
}

func TestLlamaBench(t *testing.T) {
	testenv.Slow(t)
	r, out := run(t, "--hotspots", "--", testenv.Tool(t, "llama-bench"), "-m", engine.Model(t, fakemodel.Medium), "-p", "512", "-n", "96", "-r", "1", "-t", "2")
	rates := regexp.MustCompile(`([\d.]+) ±`).FindAllStringSubmatch(out, -1)
	checkRates(t, r, testenv.Must(strconv.ParseFloat(rates[0][1], 64)), testenv.Must(strconv.ParseFloat(rates[1][1], 64)))
	if spots := r.Groups["decode"].Hotspots; len(spots) == 0 || !strings.Contains(spots[0].Function, "ggml") {
		t.Errorf("decode's hot spots are %v", spots)
	}
}

func TestTransformers(t *testing.T) {
	testenv.Slow(t)
	r, out := run(t, "--", torchPython(t), "-B", "../../python/example.py")
	var prefill, decode float64
	testenv.Must(fmt.Sscanf(out[strings.LastIndex(out, "prefill "):], "prefill %f tokens/s, decode %f", &prefill, &decode))
	checkRates(t, r, prefill, decode)
	testenv.Near(t, "the timer's rate", r.Throughput.DecodeTokensPerS, decode, 0.02*decode)
}

// serverKey is the API key of the servers that ask for one.
const serverKey = "hunter2"

// attached profiles a server through one request.
func attached(t *testing.T, s engine.Server, path, request string, flags ...string) *profile.Run {
	cmd, result := command(t, "attach", append(flags, "--pid", strconv.Itoa(s.PID))...)
	stderr := testenv.Must(cmd.StderrPipe())
	testenv.Check(cmd.Start())
	readUntil(stderr, "attached")
	post := testenv.Must(http.NewRequest(http.MethodPost, s.URL+path, strings.NewReader(request)))
	post.Header.Set("Authorization", "Bearer "+serverKey)
	resp, err := http.DefaultClient.Do(post)
	testenv.Check(err)
	defer resp.Body.Close()
	testenv.Must(io.Copy(io.Discard, resp.Body))
	testenv.Check(cmd.Process.Signal(os.Interrupt))
	testenv.Check(cmd.Wait())
	return result()
}

func TestAttachSeesOllamasRunner(t *testing.T) {
	testenv.Slow(t)
	model := engine.Model(t, fakemodel.Medium)
	r := attached(t, engine.Ollama(t, model), "/api/generate", `{"model":"m","prompt":"a","options":{"num_predict":60}}`)
	t.Logf("children: %d bytes", *r.Total.Memory.ChildrenPeakBytes)
	if size := testenv.Must(os.Stat(model)).Size(); *r.Total.Memory.ChildrenPeakBytes < size {
		t.Errorf("want at least the model's %d", size)
	}
}

func TestMetricsOfLlamaServer(t *testing.T) {
	testenv.Slow(t)
	t.Setenv("SERVER_KEY", serverKey)
	s := engine.LlamaServer(t, engine.Model(t, fakemodel.Medium), "--api-key", serverKey, "-ctk", "f16")
	const request = `{"prompt":"a","n_predict":120}`

	r := attached(t, s, "/completion", request, "--metrics", s.URL+"/metrics", "--metrics-key-env", "SERVER_KEY")
	testenv.Near(t, "requests running", &r.Total.Gauges["requests_running"].Peak, 1, 0)
	if line := strings.Join(r.Command, " "); !strings.HasSuffix(line, "-c 1024 -t 1 --metrics --offline --api-key *** -ctk f16") {
		t.Errorf("the command is stored as %s", line)
	}

	r, _ = run(t, "--metrics", s.URL+"/metrics", "--", "sleep", "1")
	testenv.Mentions(t, r.Notes, "HTTP 401; name the variable that holds the API key with --metrics-key-env")
}

// The command reads scope's own figures from /proc, five seconds apart.
func BenchmarkWatchFiftyProcesses(b *testing.B) {
	const script = `for i in $(seq 49); do sleep 7 & done; sleep 1
		cpu() { cat /proc/$PPID/task/*/schedstat | awk '{s += $1} END {printf "%d ", s/1000}'; }
		cpu; sleep 5; cpu; awk '/VmHWM/ {print $2}' /proc/$PPID/status; wait`
	for b.Loop() {
		var before, after, kB float64
		_, out := run(b, "--", "sh", "-c", script)
		testenv.Must(fmt.Sscan(out, &before, &after, &kB))
		b.ReportMetric((after-before)/5e6*100, "%core")
		b.ReportMetric(kB/1024, "peak-MiB")
	}
}
