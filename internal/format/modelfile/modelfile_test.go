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

type sizes = map[string]int

func TestGGUF(t *testing.T) {
	for _, c := range []struct {
		name              string
		tensors, metadata sizes
		want              float64
	}{
		{"its own output layer", sizes{"token_embd.weight": 3200, "output.weight": 640, "blk.0.attn_output.weight": 64}, nil, 640 + 64},
		{"tied embeddings", sizes{"token_embd.weight": 3200, "blk.0.attn_output.weight": 64}, nil, 3200 + 64},
		{
			"experts", sizes{"blk.0.ffn_up_exps.weight": 6400, "blk.0.ffn_up_shexp.weight": 96},
			sizes{"expert_count": 8, "expert_used_count": 2}, 6400/4 + 96,
		},
		{
			"a layer that guesses ahead", sizes{"blk.0.attn_q.weight": 64, "blk.1.attn_q.weight": 640},
			sizes{"block_count": 2, "nextn_predict_layers": 1}, 64,
		},
		{"a vision tower", sizes{"blk.0.attn_v.weight": 64, "v.blk.0.attn_q.weight": 640, "mm.0.weight": 320}, nil, 64},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := testenv.Tree(t.TempDir(), map[string]string{"m": gguf(c.tensors, c.metadata)})
			m := testenv.Must(Inspect(filepath.Join(dir, "m"), func() {}))
			testenv.Near(t, "the bytes per token", m.BytesPerToken, c.want, 0)
			var stored int
			for _, size := range c.tensors {
				stored += size
			}
			testenv.Near(t, "the parameters, at four bits each", m.Parameters, 2*float64(stored), 0)
		})
	}
}

func TestWaysOfCountingExperts(t *testing.T) {
	// Of these 8,000 bytes of experts a quarter is read, with 100 bytes of others.
	const tensors = `
		model.layers.0.mlp.experts.gate_up_proj BF16 8 50 10
		model.layers.0.mlp.shared_experts.up_proj.weight BF16 4 10
		model.layers.0.mlp.gate.weight BF16 1 10`
	for _, config := range []string{
		`{"num_local_experts": 8, "num_experts_per_tok": 2}`,
		`{"n_routed_experts": 8, "num_experts_per_token": 2}`,
		`{"num_experts": 8, "experts_per_token": 2}`,
		`{"text_config": {"num_experts": 8, "top_k_experts": 2, "enable_moe_block": true}}`,
		`{"moe_num_experts": 8, "moe_k": 2}`,
		`{"moe_num_experts": [8, 8], "moe_k": 2}`,
		`{"num_experts": 8, "moe_topk": [2, 2, 2]}`,
		`{"ffn_config": {"moe_num_experts": 8, "moe_top_k": 2}}`,
		`{"llm_config": {"num_experts": 8, "num_experts_per_tok": 2}}`,
		`{"thinker_config": {"text_config": {"num_experts": 8, "num_experts_per_tok": 2}}, "talker_config": {"text_config": {"num_experts": 4}}}`,
		`{"time_step_limit": [0.0, Infinity], "vocab_size": "many", "num_experts": null, "n_routed_experts": 8, "moe_topk": 2}`,
		"\uFEFF{\"num_local_experts\": 8,\r\n\"num_experts_per_tok\": 2}",
	} {
		m, err := inspectFolder(t, config, tensors)
		if err != nil {
			t.Errorf("%s: %v", config, err)
		}
		testenv.Near(t, config, m.BytesPerToken, 2100, 0)
	}
	for config, want := range map[string]string{
		`{"num_experts": 8}`:                                        "does not say how many",
		`{"num_experts": 8, "moe_k": 9}`:                            "does not say how many",
		`{"num_experts": 8, "moe_topk": [2, 4]}`:                    "differs by token or by layer",
		`{"num_experts": 8, "moe_topk": 2, "zero_expert_num": 4}`:   "differs by token or by layer",
		`{"num_experts": 8, "moe_topk": 2, "model_type": "mllama"}`: "skips some layers",
	} {
		m, err := inspectFolder(t, config, tensors)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: the error is %v, want %q", config, err, want)
		}
		testenv.Absent(t, config, m.BytesPerToken)
		testenv.Near(t, "the parameters", m.Parameters, 4050, 0)
	}
}

func TestTensorsThatATokenDoesNotRead(t *testing.T) {
	const (
		config = `{"vocab_size": 500, "num_hidden_layers": 1, "num_nextn_predict_layers": 1, "is_encoder_decoder": true}`
		read   = "model.layers.0.mlp.up_proj.weight U8 10 10\nlm_head.weight U8 500 10\n"
	)
	for _, name := range []string{
		"model.embed_tokens.weight", "backbone.embeddings.weight", "backbone.embedding.weight", "transformer.wpe.weight",
		"model.layers.0.ngram_embedding.shard_3.weight", "model.embed_tokens_per_layer.weight",
		"audio_tower.layers.0.fc1.weight", "model.embed_audio.embedding_projection.weight", "thinker.audio_tower.conv1.weight",
		"talker.model.layers.0.mlp.up_proj.weight", "talker.lm_head.weight", "code2wav.decoder.0.weight",
		"model.visual.blocks.0.attn.qkv.weight", "vision_tower.encoder.fc.weight", "multi_modal_projector.linear_1.weight",
		"mtp.layers.0.mlp.experts.0.up_proj.weight", "mtp.fc.weight", "model.mtp_layers.0.input_proj.weight",
		"model.layers.1.eh_proj.weight", "model.layers.1.mlp.experts.0.up_proj.weight",
		"model.encoder.layers.0.fc1.weight", "model.layers.0.encoder_attn.k_proj.weight",
	} {
		m, err := inspectFolder(t, config, read+name+" U8 500 10")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		testenv.Near(t, "with "+name, m.BytesPerToken, 5100, 0)
	}
}

func TestOutputLayer(t *testing.T) {
	const layer = "model.layers.0.mlp.up_proj.weight U8 500 1 1\n"
	for name, tensors := range map[string]string{
		"the table doubles as it":  "model.embed_tokens.weight U8 500 10",
		"only its bias is its own": "model.embed_tokens.weight U8 499 10\nlm_head.bias U8 10",
		"the encoder has a table":  "model.encoder.embed_tokens.weight U8 500 10\nmodel.decoder.embed_tokens.weight U8 500 10",
		"both have unknown names":  "model.my_embedding.weight U8 500 20\nmodel.logits.weight U8 500 10",
	} {
		m, _ := inspectFolder(t, `{"vocab_size": 500}`, layer+tensors)
		testenv.Near(t, name, m.BytesPerToken, 5500, 0)
	}
}

func TestPartsBesideALanguageModel(t *testing.T) {
	m, _ := inspectFolder(t, "", `
		language_model.model.layers.0.mlp.up_proj.weight U8 10 10
		a_tower_with_a_new_name.weight U8 100 100
		lm_head.weight U8 50 10`)
	testenv.Near(t, "the bytes per token", m.BytesPerToken, 600, 0)
}

func TestBadFiles(t *testing.T) {
	good := gguf(sizes{"a": 6400}, nil)
	eightBytes := func(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }
	for want, content := range map[string]string{
		"neither GGUF nor safetensors": "<html>",
		"version 7":                    "GGUF\x07" + good[5:],
		"cut short":                    good[:100],
		"over 64 MiB":                  good[:24] + eightBytes(1<<62),
		"does not fit in the file":     good[:len(good)-6000],
		"over 16 MiB":                  eightBytes(1<<40) + "{",
		"shorter than its header":      strings.TrimRight(safetensors("a U8 9"), "\x00"),
		"does not say how many":        safetensors("m.experts.0.w U8 9"),
		"were not recognised":          gguf(sizes{"a": 32}, sizes{"expert_count": 8}),
	} {
		dir := testenv.Tree(t.TempDir(), map[string]string{"m": content})
		m, err := Inspect(filepath.Join(dir, "m"), func() {})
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
	warm := testenv.Must(Inspect(path, func() {}))
	testenv.Near(t, "after reading", warm.CachedShare, 1, 0.01)
}

func FuzzHeaders(f *testing.F) {
	f.Add([]byte(gguf(sizes{"a": 32}, nil))[:120])
	f.Add([]byte(safetensors("m.experts.0.qweight I32 3 1")))
	f.Fuzz(func(t *testing.T, data []byte) {
		size := int64(len(data))
		var fromGGUF, fromSafetensors weights
		_ = fromGGUF.readGGUF(bytes.NewReader(data), size)
		_ = fromSafetensors.readSafetensors(bytes.NewReader(data), size)
		if n, err := fromGGUF.bytesPerToken(); err == nil && n > size {
			t.Errorf("%d bytes a token from a file of %d", n, size)
		}
		if n, err := fromSafetensors.parameters(); err == nil && n < 0 {
			t.Errorf("%d parameters", n)
		}
	})
}
