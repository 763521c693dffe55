package modelfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestFiles(t *testing.T) {
	// In this table "#" stands for ".safetensors".
	const (
		zero = "model-00000-of-00002#"
		one  = "model-00001-of-00002#"
		two  = "model-00002-of-00002#"
	)
	for _, c := range []struct {
		name, path string
		present    []string
		indexed    []string
		// want is how many files stand for the model, and wantErr is part of the error if none do.
		want    int
		wantErr string
	}{
		{name: "a shard", path: two, present: []string{one, two, "other#"}, want: 2},
		{name: "shards from 0 to the count", path: zero, present: []string{zero, one, two}, want: 3},
		{name: "their folder", present: []string{zero, one, two}, want: 3},
		{name: "shards from 0 to one less", path: one, present: []string{zero, one}, indexed: []string{zero, one}, want: 2},
		{name: "other widths", path: "model-1-of-000002#", present: []string{"model-1-of-000002#", "model-2-of-000002#"}, want: 2},
		{name: "a split GGUF", path: "m-00001-of-00002.gguf", present: []string{"m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "other.gguf"}, want: 2},
		{name: "Mistral's copy", present: []string{one, two, "consolidated#"}, want: 2},
		{name: "Mistral's copy alone", present: []string{"consolidated#"}, want: 1},
		{name: "an unsplit copy", present: []string{one, two, "model#"}, want: 2},
		{name: "a file that macOS added", present: []string{"model#", "._model#"}, want: 1},

		{name: "a missing shard", path: one, present: []string{one}, wantErr: "number 2 is missing"},
		{name: "a folder with a missing shard", present: []string{two}, wantErr: "number 1 is missing"},
		{name: "the last of three is missing", path: zero, present: []string{zero, one}, wantErr: "number 2 is missing"},
		{name: "the first of three is missing", path: one, present: []string{one, two}, indexed: []string{zero, one, two}, wantErr: "number 0 is missing"},
		{name: "two GGUF models", present: []string{"a.gguf", "b.gguf"}, wantErr: "name one"},
		{name: "no weights", present: []string{"config.json"}, wantErr: "has no .safetensors or .gguf file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expand := strings.NewReplacer("#", ".safetensors").Replace
			tree := map[string]string{"model.safetensors.index.json": expand(fmt.Sprintf("%q", c.indexed))}
			for _, name := range c.present {
				tree[expand(name)] = ""
			}
			files, err := Files(filepath.Join(testenv.Tree(t.TempDir(), tree), expand(c.path)))
			if len(files) != c.want || !strings.Contains(fmt.Sprint(err), c.wantErr) {
				t.Errorf("got %v and the error %v; want %d files, or %q", files, err, c.want, c.wantErr)
			}
		})
	}
}

func TestLargeIndexSettlesTheNumbering(t *testing.T) {
	entries := strings.Repeat(`"model.layers.0.weight": "model-00001-of-00002.safetensors",`, 40000)
	dir := testenv.Tree(t.TempDir(), map[string]string{
		"model.safetensors.index.json":     `{"weight_map": {` + entries + `"a": "model-00000-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}}`,
		"model-00001-of-00002.safetensors": "",
		"model-00002-of-00002.safetensors": "",
	})
	if _, err := Files(dir); !strings.Contains(fmt.Sprint(err), "number 0 is missing") {
		t.Errorf("got %v", err)
	}
}

func TestShardsAreAddedUp(t *testing.T) {
	dir := testenv.Tree(t.TempDir(), map[string]string{
		"m-00000-of-00001.safetensors": safetensors("model.embed_tokens.weight U8 900\nmodel.layers.0.w U8 70"),
		"m-00001-of-00001.safetensors": safetensors("lm_head.weight U8 300"),
		"m-00001-of-00002.gguf":        gguf(sizes{"token_embd.weight": 3200}, sizes{"expert_count": 8, "expert_used_count": 2}),
		"m-00002-of-00002.gguf":        gguf(sizes{"output.weight": 640, "blk.0.ffn_up_exps.weight": 1280}, nil),
	})
	for name, want := range map[string]float64{"m-00000-of-00001.safetensors": 370, "m-00002-of-00002.gguf": 640 + 1280/4} {
		m := testenv.Must(Inspect(filepath.Join(dir, name), func() {}))
		testenv.Near(t, name, m.BytesPerToken, want, 0)
	}
}
