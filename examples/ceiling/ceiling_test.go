// Package ceiling shows memory ceilings on llama.cpp, none of whose memory is
// on the Go heap. ../llama/README.md says where to get the library and a model.
//
//	YZMA_LIB=/folder/of/libllama SCOPE_TEST_MODEL=model.gguf go test -v
package ceiling

import (
	"os"
	"testing"

	"github.com/hybridgroup/yzma/pkg/llama"

	"github.com/scope/scope/scopetest"
)

// setUp loads llama.cpp, and returns the model's path and size.
func setUp(t *testing.T) (path string, size int64) {
	lib, path := os.Getenv("YZMA_LIB"), os.Getenv("SCOPE_TEST_MODEL")
	if lib == "" || path == "" {
		t.Skip("needs YZMA_LIB and SCOPE_TEST_MODEL")
	}
	info, err := os.Stat(path)
	check(t, err)
	check(t, llama.Load(lib))
	llama.LogSet(llama.LogSilent())
	llama.Init()
	return path, info.Size()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string) llama.Model {
	model, err := llama.ModelLoadFromFile(path, llama.ModelDefaultParams())
	check(t, err)
	t.Cleanup(func() { check(t, llama.ModelFree(model)) })
	return model
}

// A second copy of the weights would break this ceiling.
func TestLoadHoldsTheWeightsOnce(t *testing.T) {
	path, size := setUp(t)
	scopetest.MaxMemory(t, size+64*scopetest.MiB, func() { load(t, path) })
}

func TestContextsAreFreed(t *testing.T) {
	path, _ := setUp(t)
	model, params := load(t, path), llama.ContextDefaultParams()
	params.NCtx = 256
	scopetest.NoLeak(t, func() {
		ctx, err := llama.InitFromModel(model, params)
		check(t, err)
		check(t, llama.Free(ctx))
	})
}
