package modelfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
)

const (
	// maxGGUFHeader is several times the header of a model with the largest vocabulary.
	maxGGUFHeader = 64 << 20
	// maxName is the longest string that is kept. Longer ones are no names.
	maxName = 256
)

// The two types of GGUF metadata that have no fixed size.
const (
	ggufString = 8
	ggufArray  = 9
)

// ggufSizes gives the size of each type by its number. It is 0 for those two.
var ggufSizes = [...]int64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}

// A ggufReader reads the values of a header. It keeps its first error and reads
// zeros after it, so that callers need check only once.
type ggufReader struct {
	r *bufio.Reader
	// offset is how many bytes have been read.
	offset int64
	err    error
}

func (g *ggufReader) fail(format string, args ...any) {
	if g.err == nil {
		g.err = fmt.Errorf(format, args...)
	}
}

func (g *ggufReader) failTooLong() { g.fail("its header is over %d MiB", maxGGUFHeader>>20) }

// take returns the next n bytes, which must fit the buffer. They are valid until the next read.
func (g *ggufReader) take(n int64) []byte {
	if g.err != nil {
		return nil
	}
	b, err := g.r.Peek(int(n))
	g.err = err
	g.skip(n)
	return b
}

func (g *ggufReader) skip(n int64) {
	if n < 0 || n > maxGGUFHeader-g.offset {
		g.failTooLong()
	}
	if g.err == nil {
		_, g.err = g.r.Discard(int(n))
		g.offset += n
	}
}

// number reads an unsigned number of so many bytes. One that is too large comes out negative.
func (g *ggufReader) number(size int64) int64 {
	var b [8]byte
	copy(b[:], g.take(size))
	return int64(binary.LittleEndian.Uint64(b[:]))
}

// text reads a string, or skips it if it is too long to be a name.
func (g *ggufReader) text() string {
	n := g.number(8)
	if n < 0 || n > maxName {
		g.skip(n)
		return ""
	}
	return string(g.take(n))
}

// value reads one value of metadata, which is a number or a string. It skips an array.
func (g *ggufReader) value() (n int64, s string) {
	kind := g.number(4)
	switch {
	case kind == ggufString:
		s = g.text()
	case kind == ggufArray:
		g.skipArray()
	case kind < int64(len(ggufSizes)):
		n = g.number(ggufSizes[kind])
	default:
		g.fail("its header has a value of unknown type %d", kind)
	}
	return n, s
}

func (g *ggufReader) skipArray() {
	kind := g.number(4)
	length := g.number(8)
	switch {
	case length < 0 || length > maxGGUFHeader:
		g.failTooLong()
	case kind == ggufString:
		for i := int64(0); i < length && g.err == nil; i++ {
			g.skip(g.number(8))
		}
	case kind < int64(len(ggufSizes)) && kind != ggufArray:
		g.skip(length * ggufSizes[kind])
	case length > 0:
		g.fail("its header has an array of unknown type %d", kind)
	}
}
