package phase

import (
	"context"
	"runtime/pprof"
	"unsafe"

	"github.com/scope/scope/internal/system/pproflabel"
)

// Package pprof can set a goroutine's labels but not read them. The runtime
// keeps these two for outside use: see go.dev/issue/67401.

//go:linkname goroutineLabels runtime/pprof.runtime_getProfLabel
func goroutineLabels() unsafe.Pointer

//go:linkname setGoroutineLabels runtime/pprof.runtime_setProfLabel
func setGoroutineLabels(unsafe.Pointer)

// LabelGoroutines makes each span set the pprof label "phase" to its group. It
// must come before the first span.
func (r *Recorder) LabelGoroutines() { r.labelled = true }

func (s *slot) setLabels(group string) {
	s.outer = goroutineLabels()
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(pproflabel.Key, group)))
	s.labels = goroutineLabels()
}

// restoreLabels does nothing on a goroutine that is not in the span.
func (s *slot) restoreLabels() {
	if goroutineLabels() == s.labels {
		setGoroutineLabels(s.outer)
	}
}
