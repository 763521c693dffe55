package sampler

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// PSS, the proportional set size, counts each shared page once over all of its
// users. To give it, the kernel visits every mapping and every page, with the
// process's memory map locked. So it has a lane and a budget of its own.

const (
	// leastPSSCost is what the smallest process costs to read.
	leastPSSCost = 100 * time.Microsecond
	// A tree of more than manyForPSS processes is not read until the budget has paid for it.
	manyForPSS = 64
	// rarePSS is the time between readings from which the user is told.
	rarePSS = 10 * time.Second
)

const rarePSSNote = "PSS is slow to read for this much memory or this many processes, so it was sampled less than once in 10 s, and its peak may be low or absent"

type pssReader struct {
	s      *Sampler
	reader procfs.Reader
	share  float64
	readAt time.Time
}

func (s *Sampler) pssLane() *lane {
	r := &pssReader{s: s, share: s.shareAtRate(pssShare), readAt: time.Now()}
	return &lane{
		name:   "reading PSS",
		read:   func() { s.meter.Run(r.read) },
		every:  period(s.cfg.SlowHz),
		budget: &budget{share: r.share, note: rarePSSNote, noteAfter: rarePSS},
	}
}

func (r *pssReader) read() {
	from := time.Now()
	pids := *r.s.pids.Load()
	earned := time.Duration(float64(from.Sub(r.readAt)) * r.share)
	if len(pids) > manyForPSS && earned < time.Duration(len(pids))*leastPSSCost {
		r.s.note(rarePSSNote)
		return
	}
	r.readAt = from

	var sum int64
	for _, pid := range pids {
		pss, ok := r.readOne(pid)
		if !ok {
			return // A sum with a part missing would pass for the whole.
		}
		sum += pss
	}
	r.s.sink.Sample("", from, profile.Values{{Name: series.PSS, V: float64(sum)}})
}

// readOne reports false if the process may hold memory that could not be read.
func (r *pssReader) readOne(pid int) (pss int64, ok bool) {
	s := r.s
	data, err := r.reader.Read(procfs.At(filepath.Join(s.procDirOf(pid), "smaps_rollup")))
	pss, ok = procfs.Keyed(data, "Pss:")
	switch {
	case ok:
		return pss, true
	case procfs.IsShortage(err):
		s.note(shortageNote)
	case errors.Is(err, fs.ErrPermission):
		if s.isRunning(pid) {
			s.note("PSS is not measured while a process belongs to another user: only its owner may read it")
		}
	case pid != s.pid:
		return 0, true // A child that has exited holds nothing.
	case errors.Is(err, fs.ErrNotExist) && s.running():
		s.note("PSS is not measured: this kernel has no smaps_rollup")
	}
	// Otherwise the main process is in the middle of exec, or has exited.
	return 0, false
}
