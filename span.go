package scope

import (
	"context"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/system/pproflabel"
	"github.com/scope/scope/phase"
)

// A Span is an open phase. It may be copied, and used from any goroutine.
type Span struct{ span phase.Span }

// A PhaseOption describes a phase.
type PhaseOption = phase.Option

// Phase begins a phase of the current profile. Phases nest and overlap freely.
//
// A call into an engine can return before a GPU has done the work: end the
// phase after reading the result, or after synchronising.
func Phase(name string, opts ...PhaseOption) Span {
	return Span{session.Recorder.Load().Begin(name, opts...)}
}

// Phase begins a phase of p.
func (p *Profile) Phase(name string, opts ...PhaseOption) Span {
	return Span{p.recorder().Begin(name, opts...)}
}

// Group counts a phase toward the named group. The default is the phase's
// name. Each group has its own figures and verdict.
func Group(name string) PhaseOption { return phase.Group(name) }

// Tokens says that a phase handles n tokens. They count when it ends.
func Tokens(n int) PhaseOption { return phase.Tokens(n) }

// Meta stores a value with a phase, as JSON. One that cannot be encoded, or
// that nests over 8 deep or takes the phase's meta over 1 KiB, is left out with a note.
func Meta(key string, value any) PhaseOption { return phase.Meta(key, value) }

// AddTokens counts n more tokens toward the phase.
func (s Span) AddTokens(n int) { s.span.AddTokens(n) }

// End ends the phase. Only the first call counts.
func (s Span) End() { s.span.End() }

// Mark ends the phase of the last Mark and begins the next, which suits a
// script that does one thing after another. An empty name only ends the last.
// So does Stop.
func Mark(name string, opts ...PhaseOption) { session.Recorder.Load().Mark(name, opts...) }

// Do runs f as a phase, with the pprof label "phase" set to name, so that a
// CPU profile can be cut the same way. The context that f gets carries that label
// beside the goroutine's and those of ctx. Afterwards the goroutine has the labels
// that it had before.
func Do(ctx context.Context, name string, f func(context.Context)) {
	if f == nil {
		return
	}
	r := session.Recorder.Load()
	if r != nil && ctx != nil {
		var label *pproflabel.Frame
		ctx, label = pproflabel.EnterContext(ctx, name)
		defer label.Leave()
	}
	defer r.Begin(name).End()
	f(ctx)
}
