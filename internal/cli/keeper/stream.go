package keeper

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/guard"
)

// A process that the command left behind may hold a stream open. These two bound how
// long scope waits for the stream after the command's exit.
const (
	// lastOutput is more than a pipe holds, so the command did not write what follows.
	lastOutput = 1 << 20
	// lastWait is the time spent waiting for more.
	lastWait = 100 * time.Millisecond
)

// A stream passes one of the command's outputs on, and reads it on the way.
type stream struct {
	from, to *os.File
	ownsTo   bool // to is this process's own copy, to be closed at the end
	// each takes a line, and the time at which it was read.
	each func(line []byte, at int64)

	chunks <-chan chunk
	lines  marker.Splitter
	readAt int64 // of the chunk that is being split
}

type chunk struct {
	data []byte
	at   int64
}

// pass copies the stream until it ends. It calls caughtUp when that has happened, or
// when the command has exited and all that it wrote has been passed on.
func (s *stream) pass(exited <-chan struct{}, caughtUp func()) {
	quit := make(chan struct{})
	s.chunks = readChunks(s.from, quit)
	s.lines.Each = func(line []byte, _ bool) { s.each(line, s.readAt) }

	open := s.passUntil(exited) && s.passLastOutput()
	s.lines.Flush()
	caughtUp()

	// What follows is from processes that outlive the command. A pipe is closed on
	// them, because its reader is waiting for scope's output to end.
	if open && !isPipe(s.to) {
		for c := range s.chunks {
			s.write(c.data)
		}
	}
	close(quit)
	go s.from.Close() // It may wait for a Read that is under way.
	if s.ownsTo {
		_ = s.to.Close() // There is no one left to tell of a failure.
	}
}

// passUntil copies chunks until exited is closed. It reports whether the stream is
// still open.
func (s *stream) passUntil(exited <-chan struct{}) bool {
	for {
		select {
		case c, ok := <-s.chunks:
			if !ok || !s.take(c) {
				return false
			}
		case <-exited:
			return true
		}
	}
}

// passLastOutput copies what the command wrote before it exited. It reports whether
// the stream is still open. Time spent on a slow reader does not count as waiting.
func (s *stream) passLastOutput() bool {
	var waited time.Duration
	for passed := 0; passed < lastOutput && waited < lastWait; {
		began := time.Now()
		select {
		case c, ok := <-s.chunks:
			waited += time.Since(began)
			passed += len(c.data)
			if !ok || !s.take(c) {
				return false
			}
		case <-time.After(lastWait):
			return true
		}
	}
	return true
}

// take reads a chunk's lines and writes it. It reports whether to go on.
func (s *stream) take(c chunk) bool {
	s.readAt = c.at
	// A failure to find a mark is not worth the command's output.
	_ = guard.Call(func() { _, _ = s.lines.Write(c.data) })
	return s.write(c.data)
}

// write reports false if the reader has gone, which the command should learn as it
// would without scope. After any other failure, such as a full disk, only this data
// is lost: closing the stream would kill a command that might have lived with that.
func (s *stream) write(data []byte) bool {
	for {
		n, err := s.to.Write(data)
		if !errors.Is(err, syscall.EAGAIN) {
			return !errors.Is(err, syscall.EPIPE)
		}
		// Another process has made the shared file non-blocking.
		data = data[n:]
		time.Sleep(time.Millisecond)
	}
}

// readChunks reads on a goroutine of its own, so that a read can be given up on.
func readChunks(from *os.File, quit <-chan struct{}) <-chan chunk {
	chunks := make(chan chunk)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			select {
			case chunks <- chunk{data: bytes.Clone(buffer[:n]), at: marker.Now()}:
			case <-quit:
				return
			}
		}
	}()
	return chunks
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}
