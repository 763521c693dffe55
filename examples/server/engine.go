package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/hybridgroup/yzma/pkg/llama"

	"github.com/scope/scope"
)

const (
	slots      = 4   // requests that run at once
	slotTokens = 512 // the context of each
	stepTokens = 64  // most prompt tokens in a step, which bounds the stall that they cause
)

// An engine runs every open request a step at a time, on one goroutine.
type engine struct {
	model   llama.Model
	vocab   llama.Vocab
	ctx     llama.Context
	memory  llama.Memory
	sampler llama.Sampler
	batch   llama.Batch

	queue      chan *job
	quit, done chan struct{}
	active     [slots]*job
	cached     atomic.Int64 // tokens in the KV cache
}

func startEngine(lib, path string) (*engine, error) {
	e := &engine{queue: make(chan *job), quit: make(chan struct{}), done: make(chan struct{})}
	loaded := make(chan error)
	go func() {
		// OpenMP keeps a pool of threads for each thread that calls it. A goroutine
		// that ends locked takes its thread along, and the pool can crash on that.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(e.done)
		err := e.load(lib, path)
		loaded <- err
		if err == nil {
			e.run()
		}
	}()
	scope.Gauge("kv_cache_usage", func() float64 { return float64(e.cached.Load()) / (slots * slotTokens) })
	return e, <-loaded
}

func (e *engine) load(lib, path string) (err error) {
	defer scope.Phase("load").End()
	if err := llama.Load(lib); err != nil {
		return fmt.Errorf("loading llama.cpp from %s: %w", lib, err)
	}
	llama.LogSet(llama.LogSilent())
	llama.Init()
	e.model, err = llama.ModelLoadFromFile(path, llama.ModelDefaultParams())
	if err != nil || e.model == 0 {
		return fmt.Errorf("llama.cpp cannot load %s: is it a GGUF model?", path)
	}
	params := llama.ContextDefaultParams()
	params.NCtx = slots * slotTokens
	params.NSeqMax = slots
	params.NThreads = int32(runtime.GOMAXPROCS(0))
	params.NThreadsBatch = params.NThreads
	e.ctx, err = llama.InitFromModel(e.model, params)
	if err != nil {
		return err
	}
	e.vocab = llama.ModelGetVocab(e.model)
	e.batch = llama.BatchInit(stepTokens+slots, 0, 1)
	e.sampler = llama.SamplerInitGreedy()
	e.memory, err = llama.GetMemory(e.ctx)
	return err
}

// stop leaves the model to the end of the process.
func (e *engine) stop() {
	close(e.quit)
	<-e.done
}

// submit waits for a free slot. The job's pieces are then the reply.
func (e *engine) submit(ctx context.Context, prompt string, maxTokens int, timer *scope.TokenTimer) (*job, error) {
	tokens := llama.Tokenize(e.vocab, prompt, true, true)
	if maxTokens < 1 || maxTokens > slotTokens-len(tokens) {
		return nil, fmt.Errorf("a prompt of %d tokens and a reply of %d do not fit in %d", len(tokens), maxTokens, slotTokens)
	}
	// The stream tells the prompt's length only at its end, which a client may not wait for.
	timer.Usage(len(tokens), 0)
	// There is room for the whole reply, so a slow client cannot hold the engine up.
	j := &job{ctx: ctx, timer: timer, pending: tokens, promptTokens: len(tokens), pieces: make(chan string, maxTokens)}
	select {
	case e.queue <- j:
		return j, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.quit:
		return nil, errors.New("the server is stopping")
	}
}
