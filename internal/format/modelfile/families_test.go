package modelfile

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

var familiesDir = flag.String("families", "", "a folder that testdata/families.py has filled, to check in place of the usual few families")

// someFamilies have one of each way of naming experts, towers and embeddings.
var someFamilies = []string{
	"gpt_oss", "ernie4_5_moe", "granitemoe", "hunyuan_v1_moe", "mamba", "gemma4_text", "qwen2_audio", "whisper",
}

// untypical are the families whose step in Transformers reads other weights
// than a serving engine's does.
var untypical = map[string]string{
	"llama4":      "Transformers runs every expert, and multiplies the unchosen ones by zero",
	"llama4_text": "Transformers runs every expert, and multiplies the unchosen ones by zero",
	"trocr":       "it is a decoder that is traced without the encoder that it attends to",
}

// TestAgainstTransformers compares the figures with what PyTorch reads in a real decode step.
func TestAgainstTransformers(t *testing.T) {
	dir := *familiesDir
	if dir == "" {
		dir = writeFamilies(t)
	}
	for _, entry := range testenv.Must(os.ReadDir(dir)) {
		t.Run(entry.Name(), func(t *testing.T) { checkFamily(t, filepath.Join(dir, entry.Name())) })
	}
}

func writeFamilies(t *testing.T) string {
	testenv.Slow(t)
	python := os.Getenv("SCOPE_TEST_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs Transformers: set SCOPE_TEST_PYTHON to a Python that has it")
	}
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, append([]string{"testdata/families.py", dir}, someFamilies...)...)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1")
	out, err := cmd.CombinedOutput()
	if written := testenv.Must(os.ReadDir(dir)); err != nil || len(written) != len(someFamilies) {
		t.Fatalf("%d families were written: %v\n%s", len(written), err, out)
	}
	return dir
}

func checkFamily(t *testing.T, dir string) {
	var want struct {
		Parameters    float64 `json:"parameters"`
		BytesPerToken float64 `json:"bytes_per_token"`
		Untraced      string  `json:"untraced"`
	}
	testenv.Check(json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(dir, "want.json"))), &want))

	m, err := Inspect(dir, func() {})
	if m == nil {
		t.Fatal(err)
	}
	testenv.Near(t, "the parameters", m.Parameters, want.Parameters, 0.001*want.Parameters)
	// Among all the families, some have no true figure and some rightly get none.
	isSweep := *familiesDir != ""
	switch {
	case isSweep && err != nil:
		t.Skipf("scope gives no figure: %v", err)
	case untypical[filepath.Base(dir)] != "":
		t.Skip(untypical[filepath.Base(dir)])
	case isSweep && want.Untraced != "":
		t.Skipf("PyTorch gives no figure: %s", want.Untraced)
	}
	testenv.Near(t, "the bytes per token", m.BytesPerToken, want.BytesPerToken, 0.01*want.BytesPerToken)
}
