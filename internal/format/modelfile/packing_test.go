package modelfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// Each case stores one matrix with 256 inputs and 128 outputs. The names, types
// and shapes are those that each method's own library writes.
func TestQuantisedMatrix(t *testing.T) {
	const (
		gptq4  = "qweight I32 32 128; qzeros I32 2 16; scales F16 2 128; g_idx I32 256"
		packed = "weight_scale BF16 128 2; weight_shape I64 2; weight_packed I32 128 "
		nf4    = "weight.absmax U8 512; weight.quant_map F32 16; weight.nested_absmax F32 2; " +
			"weight.nested_quant_map F32 256; weight.quant_state.bitsandbytes__nf4 U8 170; "
		compressed = `"quant_method": "compressed-tensors", "config_groups": `
	)
	for _, c := range []struct{ name, settings, tensors, unknown string }{
		{name: "GPTQ", settings: `"quant_method": "gptq", "bits": 4`, tensors: gptq4},
		{name: "GPTQ with 3 bits", settings: `"quant_method": "gptq", "bits": 3`, tensors: "qweight I32 24 128; qzeros I32 2 12; scales F16 2 128"},
		{name: "GPTQ with 8 bits", settings: `"quant_method": "gptq", "bits": 8`, tensors: "qweight I32 64 128; scales F16 2 128"},
		{name: "AWQ", settings: `"quant_method": "awq", "bits": 4, "modules_to_not_convert": ["gate"]`, tensors: "qweight I32 256 16; qzeros I32 2 16; scales F16 2 128"},
		{name: "AWQ for fast vectors", settings: `"w_bit": 4`, tensors: "qweight I16 32 256; qzeros F16 8 128; scales F16 8 128"},
		{name: "bitsandbytes", settings: `"quant_method": "bitsandbytes", "load_in_4bit": true`, tensors: nf4 + "weight U8 16384 1"},
		{name: "bitsandbytes labelled as floats", settings: `"quant_method": "bitsandbytes", "load_in_4bit": true`, tensors: nf4 + "weight BF16 8192 1"},
		{name: "bitsandbytes with no settings", tensors: nf4 + "weight U8 16384 1"},
		{name: "bitsandbytes with 8 bits", settings: `"quant_method": "bitsandbytes", "load_in_8bit": true`, tensors: "weight I8 128 256; SCB F32 128; weight_format U8"},
		{name: "compressed 4-bit integers", settings: compressed + `{"a": {"weights": {"num_bits": 4, "type": "int"}}}`, tensors: packed + "32"},
		{name: "compressed 8-bit integers", settings: compressed + `{"a": {"weights": {"num_bits": 8, "type": "int"}}}`, tensors: packed + "64"},
		{name: "compressed NVFP4", settings: compressed + `{"a": {"weights": {"num_bits": 4, "type": "float"}}}`, tensors: "weight_packed U8 128 128; weight_scale F8_E4M3 128 16; weight_global_scale F32 1"},
		{name: "NVIDIA's NVFP4", tensors: "weight U8 128 128; weight_scale F8_E4M3 128 16; weight_scale_2 F32; input_scale F32"},
		{name: "FP8", settings: `"quant_method": "fp8"`, tensors: "weight F8_E4M3 128 256; weight_scale_inv F32 1 2"},
		{name: "FP4 experts", settings: `"quant_method": "fp8", "expert_dtype": "fp4"`, tensors: "experts.0.weight I8 128 128; experts.0.scale F8_E8M0 128 8"},
		{name: "MXFP4 with no settings", tensors: "up_proj_blocks U8 128 8 16; up_proj_scales U8 128 8"},
		{name: "MLX", settings: `"group_size": 64, "bits": 4`, tensors: "weight U32 128 32; scales F16 128 4; biases F16 128 4"},
		{name: "BitNet", settings: `"quant_method": "bitnet"`, tensors: "weight U8 32 256; weight_scale BF16 1"},

		{name: "GPTQ with no settings", tensors: gptq4, unknown: "no one size"},
		{name: "GPTQ with a size for each layer", settings: `"quant_method": "gptq", "bits": 4, "dynamic": {"+:.*down.*": {"bits": 8}}`, tensors: gptq4, unknown: "no one size"},
		{name: "MLX with a size for each layer", settings: `"bits": 4, "model.layers.0.mlp.gate": {"bits": 8}`, tensors: "weight U32 128 32", unknown: "no one size"},
		{name: "compressed with two sizes", settings: compressed + `{"a": {"weights": {"num_bits": 4}}, "b": {"weights": {"num_bits": 8}}}`, tensors: packed + "32", unknown: "no one size"},
		{name: "compressed with a codebook", settings: compressed + `{"a": {"weights": {"num_bits": 3}}}`, tensors: "weight_packed U8 128 96; weight_codebook F8_E4M3 8", unknown: "a way that is not known"},
		{name: "compressed and sparse", settings: compressed + `{}`, tensors: "compressed F8_E4M3 128 128; bitmask U8 128 32", unknown: "a way that is not known"},
		{name: "another method", settings: `"quant_method": "aqlm"`, tensors: "codes I16 128 32 1", unknown: `"aqlm", whose packing is not known`},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := `{"num_experts": 1}`
			if c.settings != "" {
				config = `{"num_experts": 1, "quantization_config": {` + c.settings + `}}`
			}
			const prefix = "model.layers.0.mlp."
			list := prefix + strings.ReplaceAll(c.tensors, "; ", "\n"+prefix)
			m, err := inspectFolder(t, config, list)

			// Scales are no parameters, but they are read with the weights.
			_, stored := header(list)
			testenv.Near(t, "the bytes per token", m.BytesPerToken, float64(stored), 0)
			if c.unknown == "" {
				testenv.Near(t, fmt.Sprint("the parameters, with the error ", err), m.Parameters, 256*128, 0)
				return
			}
			testenv.Absent(t, "the parameters", m.Parameters)
			if !strings.Contains(fmt.Sprint(err), c.unknown) {
				t.Errorf("the error is %v, want %q", err, c.unknown)
			}
		})
	}
}

// OpenAI gives gpt-oss-20b 20.91 billion parameters, of which a token uses 3.61 billion.
func TestGPTOSS(t *testing.T) {
	const config = `{"model_type": "gpt_oss", "num_local_experts": 32, "num_experts_per_tok": 4, "quantization_config": {"quant_method": "mxfp4"}}`
	list := "model.embed_tokens.weight BF16 201088 2880\nlm_head.weight BF16 201088 2880\n"
	for layer := range 24 {
		list += strings.ReplaceAll(`L.self_attn.q_proj.weight BF16 4096 2880
			L.self_attn.k_proj.weight BF16 512 2880
			L.self_attn.v_proj.weight BF16 512 2880
			L.self_attn.o_proj.weight BF16 2880 4096
			L.mlp.router.weight BF16 32 2880
			L.mlp.experts.gate_up_proj_blocks U8 32 5760 90 16
			L.mlp.experts.gate_up_proj_scales U8 32 5760 90
			L.mlp.experts.gate_up_proj_bias BF16 32 5760
			L.mlp.experts.down_proj_blocks U8 32 2880 90 16
			L.mlp.experts.down_proj_scales U8 32 2880 90
			L.mlp.experts.down_proj_bias BF16 32 2880
			`, "L.", fmt.Sprintf("model.layers.%d.", layer))
	}
	m, err := inspectFolder(t, config, list)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Near(t, "the parameters", m.Parameters, 20.91e9, 0.01e9)
	// Four experts in each layer have 4.25 bits a parameter, and the rest has 16.
	const inExperts = 24 * 4 * 3 * 2880 * 2880
	testenv.Near(t, "the bytes per token", m.BytesPerToken, inExperts*4.25/8+(3.61e9-inExperts)*2, 0.01e9)
}

func TestMasksAreNoParameters(t *testing.T) {
	m, _ := inspectFolder(t, "", "h.0.attn.bias F32 1 1 64 64\nh.0.attn.c_attn.bias F32 24\nh.0.attn.c_attn.weight F32 8 24")
	testenv.Near(t, "the parameters", m.Parameters, 24+8*24, 0)
}
