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
	words     = 3 + 256 // special tokens and bytes come before the words
	vocabSize = 1024
	alignment = 32
)

type tensor struct {
	name string
	dims []int
}

func (t tensor) size() int {
	n := 1
	for _, d := range t.dims {
		n *= d
	}
	return n
}

func (s Shape) tensors() []tensor {
	w, ff := s.Width, s.Width*5/2
	all := []tensor{{"token_embd", []int{w, vocabSize}}, {"output_norm", []int{w}}, {"output", []int{w, vocabSize}}}
	for i := range s.Layers {
		for _, t := range []tensor{
			{"attn_norm", []int{w}}, {"attn_q", []int{w, w}}, {"attn_k", []int{w, w}}, {"attn_v", []int{w, w}},
			{"attn_output", []int{w, w}}, {"ffn_norm", []int{w}},
			{"ffn_gate", []int{w, ff}}, {"ffn_up", []int{w, ff}}, {"ffn_down", []int{ff, w}},
		} {
			all = append(all, tensor{fmt.Sprintf("blk.%d.%s", i, t.name), t.dims})
		}
	}
	return all
}

// Write writes a model with float32 weights to path.
func (s Shape) Write(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	_, _ = w.Write(s.header()) // Flush reports any error
	random := rand.New(rand.NewPCG(1, 2))
	var row []byte
	for _, t := range s.tensors() {
		for r := range t.size() / t.dims[0] {
			row = row[:0]
			for range t.dims[0] {
				v := (random.Float32() - 0.5) / 10
				if len(t.dims) == 1 {
					v = 1
				} else if t.name == "output" && r < words {
					v = 0 // so that only words are generated
				}
				row = binary.LittleEndian.AppendUint32(row, math.Float32bits(v))
			}
			_, _ = w.Write(row)
		}
	}
	// Synced pages can be evicted, which tests of cold files need.
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}

func (s Shape) header() []byte {
	var h Header
	h.String("general.architecture", "llama")
	h.Uint32("llama.context_length", 32768)
	h.Uint32("llama.embedding_length", s.Width)
	h.Uint32("llama.block_count", s.Layers)
	h.Uint32("llama.feed_forward_length", s.Width*5/2)
	h.Uint32("llama.attention.head_count", s.Width/64)
	h.Uint32("llama.attention.head_count_kv", s.Width/64)
	h.Float32("llama.attention.layer_norm_rms_epsilon", 1e-5)
	h.String("tokenizer.ggml.model", "llama")
	tokens, kinds := []string{"<unk>", "<s>", "</s>"}, []int{2, 3, 3}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, 6)
	}
	for i := range vocabSize - words {
		word := ""
		for n := i + 1; n > 0; n = (n - 1) / 26 {
			word = string(rune('a'+(n-1)%26)) + word
		}
		tokens, kinds = append(tokens, "▁"+word), append(kinds, 1)
	}
	tokens[vocabSize-1] = "▁"
	h.Strings("tokenizer.ggml.tokens", tokens)
	h.Int32s("tokenizer.ggml.token_type", kinds)
	for _, t := range s.tensors() {
		h.Tensor(t.name+".weight", t.dims, 0, 4*t.size())
	}
	return h.Bytes()
}
