package main

import (
	"context"
	"slices"

	"github.com/hybridgroup/yzma/pkg/llama"

	"github.com/scope/scope"
)

// A job is one request. The handler reads its results after pieces is closed.
type job struct {
	ctx    context.Context
	timer  *scope.TokenTimer
	span   scope.Span // its prefill, then its decode
	pieces chan string

	pending  []llama.Token // to feed to the model
	position int
	logits   int32 // its row in this step's batch, or -1

	promptTokens, outputTokens int
	finish                     string // empty if it did not
}

func (e *engine) run() {
	for e.admit() {
		e.step()
	}
	for slot := range e.active {
		e.release(slot)
	}
}

// admit fills free slots, and waits only if all are free. It returns false on quit.
func (e *engine) admit() bool {
	for {
		free := slices.Index(e.active[:], nil)
		var j *job
		switch {
		case e.active == [slots]*job{}:
			select {
			case j = <-e.queue:
			case <-e.quit:
				return false
			}
		case free < 0:
			return true
		default:
			select {
			case j = <-e.queue:
			default:
				return true
			}
		}
		j.timer.Admit()
		j.span = scope.Phase("prefill", scope.Tokens(j.promptTokens))
		e.active[free] = j
	}
}

// step feeds one token of each decoding request, and a share of the prompts.
func (e *engine) step() {
	span := scope.Phase("step")
	defer span.End()
	_ = e.batch.Clear() // It fails only on a nil batch.
	room := stepTokens
	for slot, j := range e.active {
		if j == nil {
			continue
		}
		n := 1
		if j.outputTokens == 0 {
			n = min(len(j.pending), room)
			room -= n
		}
		for i, token := range j.pending[:n] {
			wantLogits := i == len(j.pending)-1
			e.batch.Add(token, llama.Pos(j.position+i), []llama.SeqId{llama.SeqId(slot)}, wantLogits)
		}
		j.pending = j.pending[n:]
		j.position += n
		e.cached.Add(int64(n))
		j.logits = -1
		if len(j.pending) == 0 {
			j.logits = e.batch.NTokens - 1
		}
	}
	span.AddTokens(int(e.batch.NTokens))

	code, err := llama.Decode(e.ctx, e.batch)
	for slot, j := range e.active {
		switch {
		case j == nil:
		case err != nil || code != 0 || j.ctx.Err() != nil:
			e.release(slot)
		case j.logits >= 0:
			e.emit(j)
			if j.finish != "" {
				e.release(slot)
			}
		}
	}
}

// emit samples a job's next token. It sets the job's finish if that was the last.
func (e *engine) emit(j *job) {
	token := llama.SamplerSample(e.sampler, e.ctx, j.logits)
	if llama.VocabIsEOG(e.vocab, token) {
		j.finish = "stop"
		return
	}
	j.outputTokens++
	if j.outputTokens == 1 {
		j.span.End()
		j.span = scope.Phase("decode")
	} else {
		j.span.AddTokens(1)
	}
	buf := make([]byte, 256)
	length := llama.TokenToPiece(e.vocab, token, buf, 0, false)
	j.pieces <- string(buf[:max(length, 0)])
	j.pending = []llama.Token{token}
	if j.outputTokens == cap(j.pieces) {
		j.finish = "length"
	}
}

func (e *engine) release(slot int) {
	if j := e.active[slot]; j != nil {
		j.span.End()
		_, _ = llama.MemorySeqRm(e.memory, llama.SeqId(slot), -1, -1) // Removing a whole sequence cannot fail.
		e.cached.Add(-int64(j.position))
		e.active[slot] = nil
		close(j.pieces)
	}
}
