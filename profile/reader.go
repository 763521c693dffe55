package profile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const (
	// maxLine has room for a checkpoint with every cap reached.
	maxLine = 32 << 20
	// maxHeld is how much of a gzip member waits for its checksum. Ours are
	// smaller, but a file that was compressed anew is one member.
	maxHeld = 4 << 20
)

// ErrDamaged is wrapped by the error for a recording that is cut short or
// corrupt. The records read before it are sound.
var ErrDamaged = errors.New("the recording is damaged")

// A Reader reads the records of a recording, in bounded memory.
type Reader struct {
	lines *bufio.Scanner
	ticks tickParser
	line  int
	err   error
}

// NewReader returns a Reader of what a [Writer] wrote to r.
func NewReader(r io.Reader) *Reader {
	lines := bufio.NewScanner(&members{src: bufio.NewReader(r)})
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			return 0, nil, io.ErrUnexpectedEOF
		}
		return 0, nil, nil
	})
	return &Reader{lines: lines}
}

// Read returns the next record, or [io.EOF] after the last one. The first is
// the header; a file that has none, or is of a later format, is an error.
func (r *Reader) Read() (Record, error) {
	if r.err != nil {
		return Record{}, r.err
	}
	rec, err := r.next()
	r.line++
	switch {
	case r.line == 1 && err != nil:
		r.err = fmt.Errorf("not a scope recording, or one cut before its header: %w", err)
	case r.line == 1 && rec.Header == nil:
		r.err = errors.New("not a scope recording: it has no header")
	case r.line == 1 && rec.Header.Format != Format:
		r.err = fmt.Errorf("the recording's format is %.64q, and this scope reads %q: use a newer scope", rec.Header.Format, Format)
	case errors.Is(err, io.EOF):
		r.err = io.EOF
	case err != nil:
		r.err = fmt.Errorf("%w at line %d: %w", ErrDamaged, r.line, err)
	default:
		return rec, nil
	}
	return Record{}, r.err
}

func (r *Reader) next() (rec Record, err error) {
	if r.lines.Scan() {
		if rec.Tick = r.ticks.parse(r.lines.Bytes()); rec.Tick != nil {
			return rec, rec.checkSizes(len(r.lines.Bytes()))
		}
		return decode(r.lines.Bytes())
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return rec, fmt.Errorf("a line is over %d MiB", maxLine>>20)
	case err != nil:
		return rec, err
	case r.line == 0:
		return rec, errors.New("it is empty")
	}
	return rec, io.EOF
}

// members decompresses one gzip member at a time, so that one with a wrong
// checksum gives no data at all. One that is merely cut gives what it has.
type members struct {
	src    *bufio.Reader
	gz     gzip.Reader
	inside bool
	held   bytes.Buffer
	err    error
}

func (m *members) Read(p []byte) (int, error) {
	for m.held.Len() == 0 {
		if m.err != nil {
			return 0, m.err
		}
		m.err = m.fill()
	}
	return m.held.Read(p)
}

func (m *members) fill() error {
	if !m.inside {
		if err := m.gz.Reset(m.src); err != nil {
			return err
		}
		m.gz.Multistream(false)
	}
	n, err := m.held.ReadFrom(io.LimitReader(&m.gz, maxHeld))
	m.inside = n == maxHeld
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		m.held.Reset()
	}
	return err
}
