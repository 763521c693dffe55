package scopehttp

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/scope/scope/internal/guard"
)

// A body is no longer read once it has grown to maxRatio times its compressed
// size, and freeBytes more. Token streams shrink some 30 times at best.
const (
	maxRatio  = 200
	freeBytes = 1 << 20
)

// An inflater decompresses a copy of a body as it passes. The standard
// library's readers pull their input, so one runs on a goroutine. It takes turns
// with feed, and the two never run at once.
type inflater struct {
	input  chan []byte
	hungry chan struct{} // the goroutine has dealt with the last piece
	done   <-chan struct{}

	// These belong to the goroutine, until done is closed.
	pending    []byte
	fed        int64
	reachedEnd bool
}

// inflaterFor returns an inflater that gives parse the plain body, or nil if the
// body's first byte shows that it is not compressed.
func inflaterFor(encoding string, first byte, parse func([]byte)) *inflater {
	const (
		gzipMagic = 0x1f
		// A zlib stream begins with method 8, and a window that leaves the top bit clear.
		zlibMask   = 0x8f
		zlibMethod = 0x08
	)
	var open func(io.Reader) (io.Reader, error)
	switch {
	case first == gzipMagic:
		open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case encoding == "deflate" && first&zlibMask == zlibMethod:
		open = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	default:
		return nil
	}
	f := &inflater{input: make(chan []byte), hungry: make(chan struct{})}
	f.done = guard.Go("decompressing a response", guard.Warn, func() { f.run(open, parse) })
	return f
}

func (f *inflater) run(open func(io.Reader) (io.Reader, error), parse func([]byte)) {
	plain, err := open(f)
	buf := make([]byte, 4096)
	var total int64
	for err == nil && total <= maxRatio*f.fed+freeBytes {
		var n int
		n, err = plain.Read(buf)
		parse(buf[:n])
		total += int64(n)
	}
	f.reachedEnd = errors.Is(err, io.EOF)
}

// Read is the goroutine's source of compressed bytes.
func (f *inflater) Read(p []byte) (int, error) {
	if len(f.pending) == 0 && !f.awaitPiece() {
		return 0, io.EOF
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// awaitPiece lets feed return, and reports whether it brought another piece.
func (f *inflater) awaitPiece() bool {
	if f.fed > 0 {
		select {
		case f.hungry <- struct{}{}:
		case <-f.input: // It is closed, since feed is not running.
			return false
		}
	}
	piece, ok := <-f.input
	f.pending = piece
	f.fed += int64(len(piece))
	return ok
}

// feed returns once data has been parsed, and reports whether it could be.
func (f *inflater) feed(data []byte) bool {
	select {
	case f.input <- data:
	case <-f.done:
	}
	select {
	case <-f.hungry:
		return true
	case <-f.done:
		return f.reachedEnd
	}
}

func (f *inflater) close() {
	close(f.input)
	<-f.done
}
