package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
)

// SCOPE_TEST_MODEL names a GGUF to use in place of the generated one.
func TestAgreesWithLlamaAndTheKernel(t *testing.T) {
	s := settings{lib: testenv.LlamaLib(t), model: os.Getenv("SCOPE_TEST_MODEL"), prompt: story, tokens: 48, requests: 2, threads: 2}
	if s.model == "" {
		s.model = filepath.Join(t.TempDir(), "model.gguf")
		testenv.Check(fakemodel.Medium.Write(s.model))
	}
	p := scope.Start(t.TempDir())
	perf, err := run(s, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Check(p.Stop())
	kernelPeak := testenv.Status("VmHWM")

	r := p.Report()
	prefill, decode := r.Groups["prefill"], r.Groups["decode"]
	t.Logf("prefill %.1f ms against %.1f; decode %.1f ms against %.1f; peak %d against %.0f",
		prefill.WallS*1e3, perf.TPromptEvalMs, decode.WallS*1e3, perf.TEvalMs, *r.Total.Memory.RSSPeakBytes, kernelPeak)
	testenv.Near(t, "prefill time", &prefill.WallS, perf.TPromptEvalMs/1e3, 0.02*perf.TPromptEvalMs/1e3)
	testenv.Near(t, "decode time", &decode.WallS, perf.TEvalMs/1e3, 0.02*perf.TEvalMs/1e3)
	testenv.Near(t, "prefill tokens", prefill.Tokens, float64(perf.NPEval), 0)
	testenv.Near(t, "decode tokens", decode.Tokens, float64(perf.NEval), 0)
	testenv.Near(t, "peak", r.Total.Memory.RSSPeakBytes, kernelPeak, 0.01*kernelPeak)
	size := float64(testenv.Must(os.Stat(s.model)).Size())
	if mapped := float64(*decode.Memory.FilePeakBytes); mapped < size {
		t.Errorf("file-backed peak = %v, want at least the model's %v", mapped, size)
	}
}
