package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/hybridgroup/yzma/pkg/llama"
)

const contextSize = 2048

// An engine is one model with one sequence.
type engine struct {
	model   llama.Model
	ctx     llama.Context
	vocab   llama.Vocab
	sampler llama.Sampler
}

func loadEngine(s settings) (*engine, error) {
	if _, err := os.Stat(s.model); err != nil {
		return nil, err
	}
	if err := llama.Load(s.lib); err != nil {
		return nil, fmt.Errorf("loading llama.cpp from %s: %w", s.lib, err)
	}
	llama.LogSet(llama.LogSilent())
	llama.Init()

	model, err := llama.ModelLoadFromFile(s.model, llama.ModelDefaultParams())
	if err != nil || model == 0 {
		return nil, fmt.Errorf("llama.cpp cannot load %s: is it a GGUF model?", s.model)
	}
	params := llama.ContextDefaultParams()
	params.NCtx = contextSize
	params.NoPerf = 0 // Keep llama.cpp's own timers on, to compare with.
	params.NThreads = int32(s.threads)
	params.NThreadsBatch = params.NThreads
	ctx, err := llama.InitFromModel(model, params)
	if err != nil {
		return nil, errors.Join(err, llama.ModelFree(model))
	}
	sampler := llama.SamplerChainInit(llama.SamplerChainDefaultParams())
	llama.SamplerChainAdd(sampler, llama.SamplerInitGreedy())
	return &engine{model, ctx, llama.ModelGetVocab(model), sampler}, nil
}

func (e *engine) close() {
	llama.SamplerFree(e.sampler)
	_ = llama.Free(e.ctx) // These fail only on a null handle.
	_ = llama.ModelFree(e.model)
}

// begin forgets the last request, and returns the prompt's tokens.
func (e *engine) begin(prompt string) ([]llama.Token, error) {
	tokens := llama.Tokenize(e.vocab, prompt, true, false)
	if len(tokens) == 0 || len(tokens) >= contextSize {
		return nil, fmt.Errorf("the prompt has %d tokens; it needs 1 to %d", len(tokens), contextSize-1)
	}
	memory, err := llama.GetMemory(e.ctx)
	if err != nil {
		return nil, err
	}
	return tokens, llama.MemoryClear(memory, false)
}

// step feeds tokens to the model and picks the next. Sampling reads the
// result, so on a GPU too the work is done when step returns.
func (e *engine) step(tokens ...llama.Token) (llama.Token, error) {
	code, err := llama.Decode(e.ctx, llama.BatchGetOne(tokens))
	if err != nil {
		return 0, err
	}
	if code != 0 {
		return 0, fmt.Errorf("llama_decode returned %d: is the context of %d tokens full?", code, contextSize)
	}
	return llama.SamplerSample(e.sampler, e.ctx, -1), nil
}

func (e *engine) piece(token llama.Token) string {
	buf := make([]byte, 256)
	length := llama.TokenToPiece(e.vocab, token, buf, 0, false)
	return string(buf[:max(length, 0)])
}
