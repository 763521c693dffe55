// Package pproflabel marks goroutines with the phase that they are in, so that
// a CPU profile can be cut by phase. Package phase calls it as spans begin and
// end, and package hotspots reads the label from the finished profile.
//
// The runtime gives each goroutine one pointer to a set of labels. It copies
// that pointer to the goroutines that it starts, and to each CPU sample. This
// package gives every open phase a set of its own, so the pointer also tells
// which phase a goroutine is in, and through that phase, the ones around it.
//
// A CPU profile keeps every set that it has seen until it stops. Sets are
// therefore reused, and their number grows only with the phases open at once.
package pproflabel

import (
	"context"
	"sync"
)

// Key is the pprof label that holds a sample's group.
const Key = "phase"

// maxSets bounds the label sets that are remembered.
const maxSets = 4096

// A Frame is one phase in a goroutine's stack of phases. A nil Frame does nothing.
type Frame struct {
	set   *set
	outer *Frame // the phase that the goroutine was in when this one began
	left  bool
}

// A recipe says what goes into a set.
type recipe struct {
	host    labels // the goroutine's own labels, outside any phase
	context labels // those of a context given to EnterContext
	group   string
}

// A set is the labels of one phase at a time.
type set struct {
	recipe recipe
	labels labels
	frame  *Frame // the latest to use it
}

// Labels belong to the whole process, so their bookkeeping does too.
var (
	mu    sync.Mutex
	known = map[labels]*set{}
	free  = map[recipe][]*set{}
)

// Enter labels the calling goroutine with group, beside its own labels, until
// the Frame is left.
func Enter(group string) *Frame { return enter(nil, group) }

// EnterContext is Enter that also applies the labels of ctx. It returns a
// context that carries all of them, as pprof.Do would.
func EnterContext(ctx context.Context, group string) (context.Context, *Frame) {
	frame := enter(contextLabels(ctx), group)
	return withLabels(ctx, frame.set.labels), frame
}

func enter(fromContext labels, group string) *Frame {
	mu.Lock()
	defer mu.Unlock()
	frame := &Frame{}
	wanted := recipe{host: goroutineLabels()}
	if current := known[wanted.host]; current != nil {
		frame.outer = current.frame.innermostOpen()
		wanted = recipe{host: current.recipe.host}
	}
	if frame.outer != nil {
		wanted.context = frame.outer.set.recipe.context
	}
	if ours := known[fromContext]; ours != nil && ours.recipe.host == wanted.host {
		// The context comes from an outer phase. Going by what that was made of
		// lets nested phases share their sets, whichever one the outer phase got.
		fromContext = ours.recipe.context
	}
	if fromContext != nil {
		wanted.context = fromContext
	}
	wanted.group = group

	frame.set = takeSet(wanted)
	frame.set.frame = frame
	setGoroutineLabels(frame.set.labels)
	return frame
}

// Leave ends the frame. Frames may be left in any order. If the calling goroutine
// carries the label of a phase that has ended, it gets that of its innermost open
// phase, or else just its own labels. No other goroutine's labels can be changed.
func (f *Frame) Leave() {
	if f == nil {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	if f.left {
		return
	}
	f.left = true
	f.outer = f.outer.innermostOpen() // A chain of ended frames would grow without bound.
	if known[f.set.labels] != nil {
		free[f.set.recipe] = append(free[f.set.recipe], f.set)
	}

	current := known[goroutineLabels()]
	if goroutineLabels() == f.set.labels {
		current = f.set // The set may have been dropped from known.
	}
	if current == nil {
		return // The program has set labels of its own since.
	}
	if open := current.frame.innermostOpen(); open != nil {
		setGoroutineLabels(open.set.labels)
	} else {
		setGoroutineLabels(current.recipe.host)
	}
}

// Clear gives the calling goroutine its own labels back, whatever phases it is in.
func Clear() {
	mu.Lock()
	defer mu.Unlock()
	if current := known[goroutineLabels()]; current != nil {
		setGoroutineLabels(current.recipe.host)
	}
}

// innermostOpen returns the first frame from f outward that has not been left, or nil.
func (f *Frame) innermostOpen() *Frame {
	for f != nil && f.left {
		f = f.outer
	}
	return f
}

// takeSet returns a free set of that recipe, or makes one. It needs mu.
func takeSet(r recipe) *set {
	if sets := free[r]; len(sets) > 0 {
		last := len(sets) - 1
		free[r] = sets[:last]
		return sets[last]
	}
	if len(known) >= maxSets {
		forget()
	}
	s := &set{recipe: r, labels: merge(r.host, r.context, r.group)}
	known[s.labels] = s
	return s
}

// forget makes room for more sets. It drops the free ones, and if that is not
// enough, as when a program never ends its phases, all of them. It needs mu.
func forget() {
	for _, sets := range free {
		for _, s := range sets {
			delete(known, s.labels)
		}
	}
	clear(free)
	if len(known) > maxSets/2 {
		clear(known)
	}
}
