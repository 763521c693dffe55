package modelfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
)

// A config holds what the tensors' names and shapes do not tell. It comes from
// a GGUF header, or from the config.json beside safetensors files. What is not
// known is zero.
type config struct {
	architecture string
	// layers is how many make up the model itself. It is set only if the file has
	// further ones, which guess at later tokens and are not part of a plain step.
	layers int64
	// hasEncoder means that a part of the model reads the input once, and
	// another part then writes each token.
	hasEncoder bool
	vocabulary int64

	// In a mixture of experts, a layer holds several alternatives, called
	// experts. Each token is sent through a few of them.
	experts, expertsPerToken int64
	// expertsVary means that the number used differs by token or by layer.
	expertsVary bool

	packing packing
}

// configFile is one level of a Transformers config.json. The families have
// several names for the same things.
type configFile struct {
	ModelType  string `json:"model_type"`
	HasEncoder bool   `json:"is_encoder_decoder"`
	Vocabulary int64  `json:"vocab_size"`

	Layers      int64 `json:"num_hidden_layers"`
	NextNLayers int64 `json:"num_nextn_predict_layers"`
	MTPLayers   int64 `json:"num_mtp_layers"`

	NumExperts      count `json:"num_experts"`
	NumLocalExperts count `json:"num_local_experts"`
	NRoutedExperts  count `json:"n_routed_experts"`
	MoENumExperts   count `json:"moe_num_experts"`

	NumExpertsPerTok   count `json:"num_experts_per_tok"`
	NumExpertsPerToken count `json:"num_experts_per_token"`
	ExpertsPerToken    count `json:"experts_per_token"`
	TopKExperts        count `json:"top_k_experts"`
	MoEK               count `json:"moe_k"`
	MoETopK            count `json:"moe_topk"`
	MoETopK2           count `json:"moe_top_k"`

	// ZeroExperts do no work, so a token that picks some of them reads less.
	ZeroExperts int64 `json:"zero_expert_num"`
	// A family with both kinds of model may list experts that this one lacks.
	IsMoE     *bool `json:"is_moe"`
	EnableMoE *bool `json:"enable_moe_block"`

	Quantization    *quantizationFile `json:"quantization_config"`
	MLXQuantization *quantizationFile `json:"quantization"`

	// A model that also sees or hears keeps its language model's settings in one
	// of these, and DBRX keeps those of its experts in the last.
	Thinker  *configFile `json:"thinker_config"`
	Text     *configFile `json:"text_config"`
	LLM      *configFile `json:"llm_config"`
	Language *configFile `json:"language_config"`
	FFN      *configFile `json:"ffn_config"`
}

// A count is written as a number, or as a list with one for each layer.
type count struct {
	n      int64
	varies bool
}

func (c *count) UnmarshalJSON(data []byte) error {
	var list []int64
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		c.n = list[0]
		c.varies = slices.Min(list) != slices.Max(list)
		return nil
	}
	// An error would end the reading of the whole file.
	_ = json.Unmarshal(data, &c.n)
	return nil
}

// readJSON fills in what it can of v. A model can be described in part without
// its configuration, and a figure that needs it says so.
func readJSON(path string, v any) {
	const byteOrderMark = "\uFEFF"
	data := bytes.TrimPrefix(readSmall(path), []byte(byteOrderMark))
	_ = json.Unmarshal(pythonNumbers.ReplaceAll(data, []byte("${1}null")), v)
}

// pythonNumbers finds values that Python writes, and that JSON does not have.
var pythonNumbers = regexp.MustCompile(`([:,\[]\s*)(?:-?Infinity|NaN)\b`)

// readConfig reads the configuration in a model's folder.
func readConfig(dir string) config {
	var top configFile
	readJSON(filepath.Join(dir, "config.json"), &top)
	c := config{architecture: top.ModelType}
	var quantization *quantizationFile
	for level := &top; level != nil; level = cmp.Or(level.Thinker, level.Text, level.LLM, level.Language, level.FFN) {
		c.take(level)
		quantization = cmp.Or(quantization, level.MLXQuantization, level.Quantization)
	}
	if quantization == nil {
		// GPTQ's own tools write it into a file of its own.
		readJSON(filepath.Join(dir, "quantize_config.json"), &quantization)
	}
	c.packing = quantization.packing()
	return c
}

// take adds the settings of one level, which replace those of the levels around it.
func (c *config) take(f *configFile) {
	c.hasEncoder = c.hasEncoder || f.HasEncoder
	c.vocabulary = cmp.Or(f.Vocabulary, c.vocabulary)
	if f.NextNLayers > 0 || f.MTPLayers > 0 {
		c.layers = f.Layers
	}

	experts := cmp.Or(f.NRoutedExperts, f.NumLocalExperts, f.NumExperts, f.MoENumExperts)
	used := cmp.Or(f.NumExpertsPerTok, f.NumExpertsPerToken, f.ExpertsPerToken, f.TopKExperts, f.MoEK, f.MoETopK, f.MoETopK2)
	c.experts = cmp.Or(experts.n, c.experts)
	c.expertsPerToken = cmp.Or(used.n, c.expertsPerToken)
	c.expertsVary = c.expertsVary || experts.varies || used.varies || f.ZeroExperts > 0
	if enabled := cmp.Or(f.IsMoE, f.EnableMoE); enabled != nil && !*enabled {
		c.experts = 0
	}
}
