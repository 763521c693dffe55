package scopehttp

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/scope/scope/internal/guard"
)

// A body is no longer read once it has grown this much. Token streams shrink
// some 30 times at best.
const maxRatio, freeBytes = 200, 1 << 20

// An inflater decompresses a copy of a body as it passes. The standard
// library's readers pull, so one runs on a goroutine, in turn with feed.
type inflater struct {
	input   chan []byte
	hungry  chan struct{}
	done    <-chan struct{}
	err     error
	pending []byte
	fed     int64
}

func newInflater(isZlib bool, parse func([]byte)) *inflater {
	f := &inflater{input: make(chan []byte), hungry: make(chan struct{}), err: io.ErrNoProgress}
	f.done = guard.Go("decompressing a response", note, func() {
		var r io.Reader
		var err error
		if isZlib {
			r, err = zlib.NewReader(f)
		} else {
			r, err = gzip.NewReader(f)
		}
		buf := make([]byte, 4096)
		for total := int64(0); err == nil && total <= maxRatio*f.fed+freeBytes; {
			var n int
			n, err = r.Read(buf)
			parse(buf[:n])
			total += int64(n)
		}
		f.err = cmp.Or(err, f.err)
	})
	return f
}

// Read is the goroutine's source. Asking for more tells feed that the last
// piece has been dealt with.
func (f *inflater) Read(p []byte) (int, error) {
	if len(f.pending) == 0 {
		if f.fed > 0 {
			select {
			case f.hungry <- struct{}{}:
			case <-f.input: // closed
				return 0, io.EOF
			}
		}
		if f.pending = <-f.input; f.pending == nil {
			return 0, io.EOF
		}
		f.fed += int64(len(f.pending))
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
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
		return errors.Is(f.err, io.EOF)
	}
}

func (f *inflater) close() {
	if f != nil {
		close(f.input)
		<-f.done
	}
}
