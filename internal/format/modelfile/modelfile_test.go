package modelfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
)

// gguf returns a file with tensors of these sizes, and 2 of 8 in use if there are experts.
func gguf(tensors map[string]int) string {
	var h fakemodel.Header
	h.String("general.architecture", "moe")
	h.Strings("tokenizer.ggml.tokens", []string{"a", strings.Repeat("b", 70000)})
	for name, size := range tensors {
		if strings.Contains(name, "_exps") {
			h.Uint32("moe.expert_count", 8)
			h.Uint32("moe.expert_used_count", 2)
		}
		h.Tensor(name, []int{size, 2}, 2, size) // four bits each
	}
	return string(h.Bytes()) + strings.Repeat("\x00", h.DataSize)
}

func safetensors(tensors map[string]int) string {
	header, end := `{"__metadata__":{"format":"pt"}`, 0
	for name, size := range tensors {
		header += fmt.Sprintf(`,%q:{"dtype":"U8","shape":[%d],"data_offsets":[%d,%d]}`, name, size, end, end+size)
		end += size
	}
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)+1))) + header + "}" + strings.Repeat("\x00", end)
}

func TestBytesPerToken(t *testing.T) {
	type sizes = map[string]int
	moe := safetensors(sizes{"m.experts.0.w": 400, "m.experts.1.w": 400, "m.shared_experts.w": 50})
	for name, c := range map[string]struct {
		path  string
		files map[string]string
		want  float64
	}{
		"own output layer": {"m", map[string]string{"m": gguf(sizes{"token_embd.weight": 3200, "output.weight": 640, "blk.0.attn_output.weight": 64})}, 640 + 64},
		"tied embeddings":  {"m", map[string]string{"m": gguf(sizes{"token_embd.weight": 3200, "blk.0.attn_output.weight": 64})}, 3200 + 64},
		"experts":          {"m", map[string]string{"m": gguf(sizes{"blk.0.ffn_up_exps.weight": 6400, "blk.0.ffn_up_shexp.weight": 96})}, 6400/4 + 96},
		"split": {"m-00001-of-00002.gguf", map[string]string{
			"m-00001-of-00002.gguf": gguf(sizes{"token_embd.weight": 3200}), "m-00002-of-00002.gguf": gguf(sizes{"output.weight": 640}), "other.gguf": "x",
		}, 640},
		"shards": {"m-00002-of-00002.safetensors", map[string]string{
			"m-00001-of-00002.safetensors": safetensors(sizes{"model.embed_tokens.weight": 900, "model.layers.0.w": 70}), "m-00002-of-00002.safetensors": safetensors(sizes{"lm_head.weight": 300}),
		}, 370},
		"routed": {".", map[string]string{"a.safetensors": moe, "config.json": "\uFEFF{\"num_local_experts\":2,\r\n\"num_experts_per_tok\":1}"}, 450},
	} {
		m, err := Inspect(filepath.Join(testenv.Tree(t.TempDir(), c.files), c.path), func() {})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		testenv.Near(t, name, m.BytesPerToken, c.want, 0)
	}
}

func TestBadFiles(t *testing.T) {
	good := gguf(map[string]int{"a": 6400})
	huge := func(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }
	for want, content := range map[string]string{
		"neither GGUF nor safetensors": "<html>",
		"version 7":                    "GGUF\x07" + good[5:],
		"cut short":                    good[:100],
		"over 64 MiB":                  good[:24] + huge(1<<62),
		"does not fit in the file":     good[:len(good)-6000],
		"over 16 MiB":                  huge(1<<40) + "{",
		"shorter than its header":      strings.TrimRight(safetensors(map[string]int{"a": 9}), "\x00"),
		"does not say how many":        safetensors(map[string]int{"m.experts.0.w": 9}),
	} {
		m, err := Inspect(filepath.Join(testenv.Tree(t.TempDir(), map[string]string{"m": content}), "m"), func() {})
		if !strings.Contains(fmt.Sprint(err), want) || m.BytesPerToken != nil || m.SizeBytes != int64(len(content)) {
			t.Errorf("error %v and %+v; want the size, and an error with %q", err, m, want)
		}
	}
}

func TestCachedShare(t *testing.T) {
	testenv.Linux(t)
	path := filepath.Join(t.TempDir(), "m.gguf")
	testenv.Check(fakemodel.Small.Write(path))
	testenv.Check(Evict(path))
	cold := testenv.Must(Inspect(path, func() {}))
	if cold.Disk == "" && *cold.CachedShare == 1 {
		testenv.Missing(t, "needs a temporary directory on a disk")
	}
	testenv.Near(t, "after eviction", cold.CachedShare, 0, 0.01)
	testenv.Must(os.ReadFile(path))
	testenv.Near(t, "after reading", testenv.Must(Inspect(path, func() {})).CachedShare, 1, 0.01)
}

func FuzzHeaders(f *testing.F) {
	f.Add([]byte(gguf(map[string]int{"a": 32}))[:120])
	f.Add([]byte(safetensors(map[string]int{"a": 3})))
	f.Fuzz(func(t *testing.T, data []byte) {
		var g, s weights
		_ = g.readGGUF(bytes.NewReader(data), int64(len(data)))
		_ = s.readSafetensors(bytes.NewReader(data), int64(len(data)))
		if n, err := g.perToken(); err == nil && *n > int64(len(data)) {
			t.Errorf("%d bytes a token from a file of %d", *n, len(data))
		}
	})
}
