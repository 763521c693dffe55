package procprofile

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/phase"
)

// A feed applies markers to a profile, from a file and from the child's output.
type feed struct {
	session *session.Session

	mu       sync.Mutex
	remote   *phase.Remote
	bad      int
	firstBad string

	fileMu  sync.Mutex
	file    *os.File
	lines   lines
	offset  int64
	buf     []byte
	unwatch func()
}

func newFeed(s *session.Session) *feed { return &feed{session: s, remote: s.Recorder.NewRemote()} }

func (f *feed) apply(line []byte, whole bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := fmt.Errorf("it is over %d KiB", marker.MaxLine>>10)
	if whole {
		if panicked := guard.Call(func() { err = f.remote.Apply(line) }); panicked != nil {
			err = panicked
		}
	}
	if err == nil {
		return
	}
	if f.bad++; f.bad == 1 {
		f.firstBad = mask.Error(err)
	}
}

// tailFile makes the file of markers, and follows it.
func (f *feed) tailFile() (path string, err error) {
	if f.file, err = os.CreateTemp("", "scope-markers-"); err != nil {
		return "", err
	}
	f.buf, f.lines.each = make([]byte, 32<<10), f.apply
	f.unwatch = watchFile(f.file.Name(), f.drain)
	return f.file.Name(), nil
}

// drain reads what has been appended. Half a line waits for its other half.
func (f *feed) drain() {
	f.fileMu.Lock()
	defer f.fileMu.Unlock()
	if f.file == nil {
		return
	}
	info, err := f.file.Stat()
	if err != nil {
		return
	}
	if info.Size() < f.offset { // someone wrote with > in place of >>
		f.offset = 0
		f.session.Note("the file of markers was truncated, so some may be lost: append to it")
	}
	for start := f.offset; f.offset < info.Size(); {
		n, _ := f.file.ReadAt(f.buf, f.offset)
		f.lines.add(f.buf[:n])
		if f.offset += int64(n); n == 0 || f.offset == info.Size() {
			if f.offset>>20 > start>>20 {
				discard(f.file, f.offset)
			}
			break
		}
	}
}

func (f *feed) close() {
	if f.file != nil {
		f.unwatch()
		f.drain()
		f.lines.flush()
		_ = f.file.Close() // nothing was written through it
		_ = os.Remove(f.file.Name())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bad > 0 {
		f.session.Note(fmt.Sprintf("%s could not be used; the first: %s", text.Count(f.bad, "marker line"), f.firstBad))
	}
}

// lines cuts a stream at every kind of line end, and keeps the start of a long line.
type lines struct {
	each    func(line []byte, whole bool)
	pending []byte
	cut     bool
}

func (l *lines) add(data []byte) {
	for len(data) > 0 {
		end := bytes.IndexAny(data, "\r\n")
		if end < 0 {
			end = len(data)
		}
		room := marker.MaxLine - len(l.pending)
		l.pending, l.cut = append(l.pending, data[:min(end, room)]...), l.cut || end > room
		if end < len(data) {
			l.flush()
			end++
		}
		data = data[end:]
	}
}

func (l *lines) flush() {
	if len(l.pending) > 0 {
		l.each(l.pending, !l.cut)
	}
	l.pending, l.cut = l.pending[:0], false
}

// pollFile calls changed often, where the system cannot tell of a write.
func pollFile(changed func()) (stop func()) { return guard.Every(5*time.Millisecond, changed) }
