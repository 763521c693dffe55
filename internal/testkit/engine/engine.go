// Package engine starts real inference servers on loopback, for tests.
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

func start(t testing.TB, cmd *exec.Cmd, address, ready string) Server {
	t.Helper()
	log := testenv.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends its own children
	testenv.Check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it reports the cancellation
	s := Server{"http://" + address, cmd.Process.Pid}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if resp, err := http.Get(s.URL + ready); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
			return s
		}
	}
	t.Fatalf("%s did not get ready:\n%s", cmd.Path, testenv.Must(os.ReadFile(log.Name())))
	return s
}

// LlamaServer serves a model with llama.cpp.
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
	address, home := freeAddress(), testenv.Tree(t.TempDir(), map[string]string{"Modelfile": fmt.Sprintf("FROM %s\nPARAMETER num_thread 1\nPARAMETER num_ctx 512\n", model)})
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "ollama"), args...)
		cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home, "OLLAMA_HOST="+address, "OLLAMA_MODELS="+home, "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	s := start(t, ollama("serve"), address, "/")
	if out, err := ollama("create", "m").CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, out)
	}
	return s
}
