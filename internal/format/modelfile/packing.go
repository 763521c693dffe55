package modelfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A quantised safetensors model packs several parameters into each element of
// an integer tensor, and keeps scales beside it that are no parameters. The
// header tells neither. This file works it out from the tensors' names and the
// configuration.

// packing is what a configuration says of how the model is quantised.
type packing struct {
	// method is such as "gptq". It is empty if the configuration names none.
	method string
	// bits is the size of a packed parameter. It is 0 if that is not known, or
	// is not the same in all layers.
	bits int64
	// fp4Experts means that the experts have 4 bits, though the rest has 8.
	fp4Experts bool
}

// quantizationFile is the "quantization_config" of a config.json.
type quantizationFile struct {
	Method      string `json:"quant_method"`
	Algorithm   string `json:"quant_algo"`
	ExpertType  string `json:"expert_dtype"`
	Bits        int64  `json:"bits"`
	WBit        int64  `json:"w_bit"`
	LoadIn4Bits bool   `json:"load_in_4bit"`
	Groups      map[string]struct {
		Weights struct {
			Bits int64  `json:"num_bits"`
			Type string `json:"type"`
		} `json:"weights"`
	} `json:"config_groups"`

	// layerBits are the sizes that are set for single layers.
	layerBits []int64
}

// UnmarshalJSON also finds the settings for single layers. MLX puts them beside
// the others under each layer's name, and GPTQ's tools one level further down.
func (q *quantizationFile) UnmarshalJSON(data []byte) error {
	// A field of an unexpected type is left at zero, and the others are still read.
	type plain quantizationFile
	_ = json.Unmarshal(data, (*plain)(q))

	type layers map[string]struct {
		Bits int64 `json:"bits"`
	}
	var beside layers
	var below struct {
		Dynamic layers `json:"dynamic"`
		Extra   layers `json:"extra_config"`
	}
	_ = json.Unmarshal(data, &beside)
	_ = json.Unmarshal(data, &below)
	for _, settings := range []layers{beside, below.Dynamic, below.Extra} {
		for _, layer := range settings {
			q.layerBits = append(q.layerBits, layer.Bits)
		}
	}
	return nil
}

func (q *quantizationFile) packing() packing {
	if q == nil {
		return packing{}
	}
	sizes := append([]int64{q.Bits, q.WBit}, q.layerBits...)
	for _, group := range q.Groups {
		isFP8 := group.Weights.Type == "float" && group.Weights.Bits == 8
		if !isFP8 {
			sizes = append(sizes, group.Weights.Bits)
		}
	}
	switch {
	case q.LoadIn4Bits || q.Method == "mxfp4" || strings.Contains(q.Algorithm, "FP4"):
		sizes = append(sizes, 4)
	case q.Method == "bitnet":
		sizes = append(sizes, 2)
	}

	// Layers of 16 bits or more are not packed.
	sizes = slices.DeleteFunc(sizes, func(bits int64) bool { return bits <= 0 || bits >= 16 })
	p := packing{method: cmp.Or(q.Method, "unnamed"), fp4Experts: q.ExpertType == "fp4"}
	if len(sizes) > 0 && slices.Min(sizes) == slices.Max(sizes) {
		p.bits = sizes[0]
	}
	return p
}

// A storage is a kind of tensor, by how its elements relate to parameters.
type storage int

const (
	// onePerElement tensors hold floating-point numbers, or come from GGUF.
	onePerElement storage = iota
	// scales hold what is needed to unpack another tensor.
	scales
	// twoPerByte tensors hold 4-bit floats, in MXFP4 or NVFP4.
	twoPerByte
	// packedWords hold parameters of the size that the configuration gives.
	packedWords
	// plainBytes and expertBytes are named as ordinary weights, and hold signed bytes.
	plainBytes
	expertBytes
	// unsignedBytes are named as ordinary weights too. In a quantised model they are packed.
	unsignedBytes
	// column is a weight that was flattened into one column, as bitsandbytes
	// does with 4-bit ones. It may label their bytes with any type.
	column
	// unknownPacking tensors belong to a method that this file does not know.
	unknownPacking

	storages // the number of them
)

// scaleNames are the last steps of the names of scales, zero points and the like.
var scaleNames = []string{
	"scales", "biases", "qzeros", "g_idx", // GPTQ, AWQ and MLX
	"weight_scale", "weight_scale_inv", "weight_scale_2", "weight_global_scale", "weight_zero_point",
	"weight_shape", "weight_g_idx", "input_scale", "input_global_scale", "input_zero_point", "k_scale", "v_scale",
	"absmax", "quant_map", "nested_absmax", "nested_quant_map", "SCB", "weight_format", // bitsandbytes
}

func storageOf(t tensor) storage {
	p := path(strings.Split(t.name, "."))
	last := p[len(p)-1]
	isInteger := strings.HasPrefix(t.dtype, "I") || strings.HasPrefix(t.dtype, "U")
	switch {
	case t.dtype == "":
		return onePerElement
	case slices.Contains(scaleNames, last) || p.has("quant_state") || t.dtype == "F8_E8M0",
		strings.HasSuffix(last, "proj_scales") || strings.HasSuffix(last, "proj_scale_inv"):
		return scales
	case last == "weight_codebook" || last == "bitmask" || last == "meta":
		return unknownPacking // These come with a table of values, or with a sparse matrix.
	case t.dtype == "U8" && (last == "weight_packed" || last == "blocks" || strings.HasSuffix(last, "_blocks")):
		return twoPerByte
	case last == "weight" && len(t.shape) == 2 && t.shape[1] == 1:
		return column
	case !isInteger || t.dtype == "I64":
		return onePerElement
	case t.dtype == "I8" && p.has("experts"):
		return expertBytes
	case t.dtype == "I8":
		return plainBytes
	case t.dtype == "U8" && last != "qweight":
		return unsignedBytes
	case last == "qweight" || last == "weight_packed" || last == "weight":
		return packedWords
	}
	return unknownPacking
}

// storedElements adds up a model's tensors by their storage.
type storedElements struct {
	elements, bytes [storages]int64
	// bits is the size of a parameter, where the names of the scales tell it.
	bits int64
}

func (s *storedElements) add(t tensor, elements int64) {
	kind := storageOf(t)
	s.elements[kind] += elements
	s.bytes[kind] += t.bytes
	// Only NVFP4 has a second scale, and only 4-bit bitsandbytes a "quant_state".
	if strings.HasSuffix(t.name, ".weight_scale_2") || strings.Contains(t.name, ".quant_state.") {
		s.bits = 4
	}
}

// knownMethods are those whose tensors are all of the kinds above. "unnamed"
// stands for MLX, and for the older files of GPTQ and AWQ.
var knownMethods = []string{
	"", "unnamed", "gptq", "awq", "auto-round", "bitsandbytes", "compressed-tensors",
	"mxfp4", "mxfp8", "fp8", "fbgemm_fp8", "modelopt", "bitnet", "eetq",
}

// parameters returns how many numbers the model has, however they are stored.
func (s *storedElements) parameters(p packing) (int64, error) {
	if !slices.Contains(knownMethods, p.method) {
		return 0, fmt.Errorf("it is quantised by %.40q, whose packing is not known", p.method)
	}
	isQuantised := p.method != "" || s.bytes[scales] > 0
	if isQuantised && s.bytes[unknownPacking] > 0 {
		return 0, errors.New("some of its tensors are packed in a way that is not known")
	}
	bits := cmp.Or(s.bits, p.bits)

	// packed holds the size of a parameter in each storage that has several to an element.
	packed := map[storage]int64{twoPerByte: 4, packedWords: bits}
	if isQuantised {
		packed[unsignedBytes] = bits
	}
	if bits == 4 && (p.method == "bitsandbytes" || s.bits == 4) {
		packed[column] = 4
	}
	if p.fp4Experts {
		packed[expertBytes] = 4
	}

	var total int64
	for kind := range storages {
		size, isPacked := packed[kind]
		switch {
		case kind == scales || s.bytes[kind] == 0:
		case !isPacked:
			total += s.elements[kind]
		case size == 0:
			return 0, errors.New("its weights are packed, and its configuration gives no one size for them")
		default:
			total += s.bytes[kind] * 8 / size
		}
	}
	return total, nil
}
