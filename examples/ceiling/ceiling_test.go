// Package ceiling shows memory ceilings on llama.cpp, none of whose memory is
// on the Go heap. ../llama/README.md says where to get the library and a model.
//
//	YZMA_LIB=/folder/of/libllama SCOPE_TEST_MODEL=model.gguf go test -v
package ceiling

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"github.com/hybridgroup/yzma/pkg/llama"

	"github.com/scope/scope/scopetest"
)

// setUp loads llama.cpp, and returns the model's path and size.
func setUp(t *testing.T) (path string, size int64) {
	lib := os.Getenv("YZMA_LIB")
	path = os.Getenv("SCOPE_TEST_MODEL")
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

// load reads the model, and frees it when the test ends.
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

// Each call decodes one token and empties the KV cache, so it should leave nothing behind.
func TestDecodingDoesNotLeak(t *testing.T) {
	runtime.LockOSThread() // OpenMP keeps a pool of threads for each thread that calls it
	defer runtime.UnlockOSThread()
	path, _ := setUp(t)
	params := llama.ContextDefaultParams()
	params.NCtx = 256
	params.NThreads = 1
	ctx, err := llama.InitFromModel(load(t, path), params)
	check(t, err)
	t.Cleanup(func() { check(t, llama.Free(ctx)) })
	cache, err := llama.GetMemory(ctx)
	check(t, err)

	prompt := []llama.Token{1}
	scopetest.NoLeak(t, func() {
		_, err := llama.Decode(ctx, llama.BatchGetOne(prompt))
		check(t, errors.Join(err, llama.MemoryClear(cache, false)))
	})
}
