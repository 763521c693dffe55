package main

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/scope/scope/internal/store/replay"
	engines "github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"server": func([]string) { main() }})
}

// Six requests share four slots, and SIGTERM comes while some are streaming.
func TestBatchesAndShutsDownCleanly(t *testing.T) {
	testenv.LlamaLib(t)
	dir := t.TempDir()
	server := testenv.Child(t, "server", "-o", dir, "-listen", "127.0.0.1:0", engines.Model(t, fakemodel.Small))
	stderr := bufio.NewReader(testenv.Must(server.StderrPipe()))
	testenv.Check(server.Start())
	url := strings.TrimSpace(strings.TrimPrefix(testenv.Must(stderr.ReadString('\n')), "serving on "))

	var streaming, finished sync.WaitGroup
	streaming.Add(6)
	for range 6 {
		finished.Go(func() {
			resp := testenv.Must(http.Post(url+"/chat/completions", "", strings.NewReader(`{"messages":[{"role":"user","content":"a"}],"max_tokens":150}`))) //nolint:bodyclose // it is closed below
			defer resp.Body.Close()
			streaming.Done()
			if body, err := io.ReadAll(resp.Body); err != nil || !strings.HasSuffix(string(body), "[DONE]\n\n") {
				t.Errorf("a reply was cut: %v", err)
			}
		})
	}
	streaming.Wait()
	testenv.Check(server.Process.Signal(syscall.SIGTERM))
	finished.Wait()
	testenv.Check(server.Wait())

	run, _, err := replay.Load(dir)
	testenv.Check(err)
	t.Log(run)
	g := run.Throughput
	if run.Status != profile.StatusOK || g.Requests != (profile.Requests{OK: 6}) || g.OutputTokens != 900 || g.QueueMS.Count != 6 {
		t.Error("the profile does not hold the six requests")
	}
	if steps := run.Groups["step"].Count; steps > 450 {
		t.Errorf("900 tokens took %d steps, so they were not batched", steps)
	}
}
