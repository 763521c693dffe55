package procprofile

import (
	"errors"
	"fmt"
	"sync"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// A feed applies markers to a profile, and keeps count of what goes wrong. They come
// from the file of markers, and from marks that match the command's output.
type feed struct {
	recorder *phase.Recorder

	mu         sync.Mutex
	remote     *phase.Remote
	lineNumber int
	rejected   problems // lines of the file that counted for nothing
	partlyUsed problems // lines of the file that counted without some field
	badMarks   problems // matches in the output that counted for nothing, or in part
	lost       int64    // numbered lines that never came
}

// problems counts those of one kind, and keeps the first as an example.
type problems struct {
	count int
	first string
}

func (p *problems) add(example string) {
	if p.count == 0 {
		p.first = example
	}
	p.count++
}

func newFeed(r *phase.Recorder) *feed { return &feed{recorder: r, remote: r.NewRemote()} }

func (f *feed) note(note string) { f.recorder.Add(profile.Record{Note: note}) }

// line applies a line of the file of markers.
func (f *feed) line(line []byte, whole bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lineNumber++
	if !whole {
		f.count(fmt.Errorf("it is over %d KiB", marker.MaxLine>>10))
	} else if err := f.apply(line); err != nil {
		f.count(err)
	}
}

// apply needs mu.
func (f *feed) apply(line []byte) (err error) {
	if panicked := guard.Call(func() { err = f.remote.Apply(line) }); panicked != nil {
		return panicked
	}
	return err
}

// count sorts what was wrong with the last line by its kind.
func (f *feed) count(err error) {
	var several interface{ Unwrap() []error }
	var loss *marker.LossError
	var unused *marker.UnusedError
	switch {
	case errors.As(err, &several):
		for _, one := range several.Unwrap() {
			f.count(one)
		}
	case errors.As(err, &loss):
		f.lost += loss.Lines
	case errors.As(err, &unused):
		f.partlyUsed.add(fmt.Sprintf("line %d: %v", f.lineNumber, err))
	default:
		f.rejected.add(fmt.Sprintf("line %d: %v", f.lineNumber, err))
	}
}

// mayHaveLost says that lines may be missing, which only numbered lines would show.
func (f *feed) mayHaveLost(why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.note(why)
	_ = f.apply([]byte(`{"event":"` + marker.Lost + `"}`)) // It is well formed.
}

// close notes what went wrong.
func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.apply([]byte(`{"event":"` + marker.Over + `"}`)) // It is well formed.
	if f.lost > 0 {
		f.note(fmt.Sprintf("the command could not write %s, so counts are too low; requests that were open then are left out of the timings, and phases are cut short", text.Count(f.lost, "marker line")))
	}
	if p := f.rejected; p.count > 0 {
		f.note(fmt.Sprintf("%s could not be used; the first is %s", text.Count(p.count, "marker line"), p.first))
	}
	if p := f.partlyUsed; p.count > 0 {
		f.note(fmt.Sprintf("%s counted only in part; the first is %s", text.Count(p.count, "marker line"), p.first))
	}
	if p := f.badMarks; p.count > 0 {
		f.note(fmt.Sprintf("%s of output matched a mark, but did not count in full; the first: %s", text.Count(p.count, "line"), p.first))
	}
}
