// Package engine starts real inference servers on loopback, for tests.
//
// A fake server shares its author's mistakes, so the parts of scope that talk to an
// engine are also tested against these. They are slow, and a test that asks for one
// is skipped unless SCOPE_TEST_ALL is set.
package engine

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
)

// A Server runs until its test ends.
type Server struct {
	URL string
	PID int
}

// Model writes a generated model, and returns its path.
func Model(t testing.TB, shape fakemodel.Shape) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.gguf")
	testenv.Check(shape.Write(path))
	return path
}

func freeAddress() string {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// start runs a server, and waits until the path ready answers at its address.
// cmd must have the test's context, whose end stops it.
func start(t testing.TB, cmd *exec.Cmd, address, ready string) Server {
	t.Helper()
	log := testenv.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	// An interrupt lets the server end its own children, which a kill would not.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	testenv.Check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It reports the cancellation.

	s := Server{URL: "http://" + address, PID: cmd.Process.Pid}
	deadline := time.Now().Add(time.Minute)
	for !answers(s.URL + ready) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not get ready:\n%s", cmd.Path, testenv.Must(os.ReadFile(log.Name())))
		}
		time.Sleep(50 * time.Millisecond)
	}
	return s
}

func answers(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// LlamaServer serves a model with llama.cpp, on one thread and with its metrics
// page. flags come last, and so can change that.
func LlamaServer(t testing.TB, model string, flags ...string) Server {
	t.Helper()
	testenv.Slow(t)
	address := freeAddress()
	_, port, _ := strings.Cut(address, ":")
	args := append([]string{"-m", model, "--host", "127.0.0.1", "--port", port, "-c", "1024", "-t", "1", "--metrics", "--offline"}, flags...)
	return start(t, exec.CommandContext(t.Context(), testenv.Tool(t, "llama-server"), args...), address, "/health")
}

// Ollama serves a model under the name "m".
func Ollama(t testing.TB, model string) Server {
	t.Helper()
	testenv.Slow(t)
	address := freeAddress()
	modelfile := fmt.Sprintf("FROM %s\nPARAMETER num_thread 1\nPARAMETER num_ctx 512\n", model)
	home := testenv.Tree(t.TempDir(), map[string]string{"Modelfile": modelfile})
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "ollama"), args...)
		cmd.Dir = home
		cmd.Env = append(os.Environ(), "HOME="+home, "OLLAMA_HOST="+address, "OLLAMA_MODELS="+home, "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	s := start(t, ollama("serve"), address, "/")
	if out, err := ollama("create", "m").CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, out)
	}
	return s
}
