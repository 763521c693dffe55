package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestOnlyAFatalAllocationIsOutOfMemory(t *testing.T) {
	for line, want := range map[string]string{
		"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB": "CUDA out of memory",
		"alloc_buffer for 'a private prompt': cudaMalloc failed":                 "cudaMalloc failed",
		"larger than the available KV cache memory (1 GiB). Try increasing it":   "too little available KV cache memory",
		"Available KV cache memory: 20 GiB":                                      "",
		"warning: failed to allocate 512 MiB of pinned memory":                   "",
		"0.00.1 W failed to allocate a host buffer":                              "",
		"invalid argument": "",
	} {
		if got := saysOutOfMemory([]string{line, "exiting"}); got != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestLogsAreTheirOwnersAlone(t *testing.T) {
	testenv.Linux(t)
	dir := testenv.Tree(t.TempDir(), map[string]string{logFile: "from the first release, at mode 0644"})
	testenv.Check(testenv.Must(createLog(dir)).Close())
	for _, name := range []string{logFile, logFile + ".previous"} {
		if mode := testenv.Must(os.Stat(filepath.Join(dir, name))).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestEndOfALongLog(t *testing.T) {
	dir := testenv.Tree(t.TempDir(), map[string]string{logFile: strings.Repeat("early\n", 20000) + "50%\r100%\r\nlast"})
	got := lastLines(endOfLog(filepath.Join(dir, logFile)), 3)
	if strings.Join(got, "|") != "50%|100%|last" {
		t.Errorf("got %q", got)
	}
}
