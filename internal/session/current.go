package session

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/phase"
)

// Recorder is that of the current profile, or nil. It is atomic because every phase
// and timer of the program reads it.
var Recorder atomic.Pointer[phase.Recorder]

// outer reaches the profile of "scope run", if that started this program.
var outer *phase.Recorder

func init() {
	if path := os.Getenv(marker.Variable); path != "" {
		outer, _ = phase.NewForwarder(path) // A stale path leaves scope switched off.
		Recorder.Store(outer)
	}
}

// running holds the profiles that can be current, oldest first.
var (
	runningMu sync.Mutex
	running   []*Session
)

// Current returns the most recently entered profile that still runs, or nil.
func Current() *Session {
	runningMu.Lock()
	defer runningMu.Unlock()
	if len(running) == 0 {
		return nil
	}
	return running[len(running)-1]
}

// Gauge gives the current profile a gauge, and takes any of that name from the others.
func Gauge(name string, read func() float64) {
	runningMu.Lock()
	all := slices.Clone(running)
	runningMu.Unlock()
	for _, s := range slices.Backward(all) {
		s.Sampler.Gauge(name, read)
		read = nil // The older profiles get nil, which removes their gauge of this name.
	}
}

// Enter makes s the current profile, until it stops.
func (s *Session) Enter() {
	announce(s)
	runningMu.Lock()
	defer runningMu.Unlock()
	running = append(running, s)
	Recorder.Store(s.Recorder)
}

// leave makes the profile before s current again. It does nothing the second time.
func (s *Session) leave() {
	runningMu.Lock()
	defer runningMu.Unlock()
	running = slices.DeleteFunc(running, func(o *Session) bool { return o == s })
	if n := len(running); n > 0 {
		Recorder.Store(running[n-1].Recorder)
	} else {
		Recorder.Store(outer)
	}
}
