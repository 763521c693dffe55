// Package fakemodel writes Llama-shaped GGUF files with random weights, so that
// tests can run a real engine without downloading a model. Such a model never
// ends a reply by itself.
package fakemodel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
)

// A Shape sizes a model.
type Shape struct{ Width, Layers int }

// The shapes that tests use.
var (
	Small  = Shape{Width: 256, Layers: 4}  // 16 MB
	Medium = Shape{Width: 512, Layers: 10} // 122 MB
)

const (
	vocabSize = 1024
	// firstWord is the first token that is a word. Before it come three special
	// tokens, and one for each byte.
	firstWord = 3 + 256
	// headWidth is the width of one attention head.
	headWidth = 64
)

type tensor struct {
	name string
	// dims starts with the length of a row.
	dims []int
}

func (t tensor) elements() int {
	n := 1
	for _, d := range t.dims {
		n *= d
	}
	return n
}

func (s Shape) feedForwardWidth() int { return s.Width * 5 / 2 }

func (s Shape) tensors() []tensor {
	w := s.Width
	ff := s.feedForwardWidth()
	all := []tensor{
		{"token_embd", []int{w, vocabSize}},
		{"output_norm", []int{w}},
		{"output", []int{w, vocabSize}},
	}
	layer := []tensor{
		{"attn_norm", []int{w}},
		{"attn_q", []int{w, w}},
		{"attn_k", []int{w, w}},
		{"attn_v", []int{w, w}},
		{"attn_output", []int{w, w}},
		{"ffn_norm", []int{w}},
		{"ffn_gate", []int{w, ff}},
		{"ffn_up", []int{w, ff}},
		{"ffn_down", []int{ff, w}},
	}
	for i := range s.Layers {
		for _, t := range layer {
			all = append(all, tensor{fmt.Sprintf("blk.%d.%s", i, t.name), t.dims})
		}
	}
	return all
}

// Write writes a model with float32 weights to path. It is the same each time.
func (s Shape) Write(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush to report.
	w := bufio.NewWriterSize(f, 1<<20)
	_, _ = w.Write(s.header())
	random := rand.New(rand.NewPCG(1, 2))
	for _, t := range s.tensors() {
		t.writeWeights(w, random)
	}
	// Only pages that have been synced can be evicted, which tests of cold files need.
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}

func (t tensor) writeWeights(w *bufio.Writer, random *rand.Rand) {
	isNorm := len(t.dims) == 1
	var encoded []byte
	for row := range t.elements() / t.dims[0] {
		encoded = encoded[:0]
		for range t.dims[0] {
			weight := (random.Float32() - 0.5) / 10
			switch {
			case isNorm:
				weight = 1
			case t.name == "output" && row < firstWord:
				weight = 0 // Then only words are generated.
			}
			encoded = binary.LittleEndian.AppendUint32(encoded, math.Float32bits(weight))
		}
		_, _ = w.Write(encoded)
	}
}

func (s Shape) header() []byte {
	var h Header
	h.String("general.architecture", "llama")
	h.Uint32("llama.context_length", 32768)
	h.Uint32("llama.embedding_length", s.Width)
	h.Uint32("llama.block_count", s.Layers)
	h.Uint32("llama.feed_forward_length", s.feedForwardWidth())
	h.Uint32("llama.attention.head_count", s.Width/headWidth)
	h.Uint32("llama.attention.head_count_kv", s.Width/headWidth)
	h.Float32("llama.attention.layer_norm_rms_epsilon", 1e-5)

	tokens, kinds := vocabulary()
	h.String("tokenizer.ggml.model", "llama")
	h.Strings("tokenizer.ggml.tokens", tokens)
	h.Int32s("tokenizer.ggml.token_type", kinds)

	const float32Type = 0
	for _, t := range s.tensors() {
		h.Tensor(t.name+".weight", t.dims, float32Type, 4*t.elements())
	}
	return h.Bytes()
}

// vocabulary returns the tokens, and llama.cpp's number for the kind of each.
func vocabulary() (tokens []string, kinds []int) {
	const normal, unknown, control, oneByte = 1, 2, 3, 6
	// The tokenizer writes a space as this mark.
	const space = "▁"
	add := func(token string, kind int) {
		tokens = append(tokens, token)
		kinds = append(kinds, kind)
	}
	add("<unk>", unknown)
	add("<s>", control)
	add("</s>", control)
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), oneByte)
	}
	for n := 1; len(tokens) < vocabSize-1; n++ {
		add(space+word(n), normal)
	}
	add(space, normal)
	return tokens, kinds
}

// word returns the nth of a, b, ..., z, aa, ab and so on, counting from 1.
func word(n int) string {
	if n == 0 {
		return ""
	}
	return word((n-1)/26) + string(rune('a'+(n-1)%26))
}
