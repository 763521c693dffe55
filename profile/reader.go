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
	// maxHeld is how much of a gzip member is held back until its checksum has been
	// read. Most that scope writes are smaller, but a file that was compressed anew is
	// one large member.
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
	lines.Split(wholeLines)
	return &Reader{lines: lines}
}

// wholeLines is like [bufio.ScanLines], but a last line without its end is an error.
func wholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i], nil
	}
	if atEOF && len(data) > 0 {
		return 0, nil, io.ErrUnexpectedEOF
	}
	return 0, nil, nil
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

func (r *Reader) next() (Record, error) {
	if !r.lines.Scan() {
		return Record{}, r.whyNoLine()
	}
	line := r.lines.Bytes()
	if tick := r.ticks.parse(line); tick != nil {
		rec := Record{Tick: tick}
		return rec, rec.checkSizes(len(line))
	}
	return decode(line)
}

func (r *Reader) whyNoLine() error {
	err := r.lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("a line is over %d MiB", maxLine>>20)
	case err != nil:
		return err
	case r.line == 0:
		return errors.New("it is empty")
	}
	return io.EOF
}

// members decompresses one gzip member at a time, so that one with a wrong
// checksum gives no data at all. One that is merely cut gives what it has.
type members struct {
	src    *bufio.Reader
	gz     gzip.Reader
	inside bool         // gz is in the middle of a member
	held   bytes.Buffer // decompressed, and not yet read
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
