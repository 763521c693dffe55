package modelfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// GGUF's types of metadata that have no fixed size.
const ggufString, ggufArray = 8, 9

// ggufSizes gives the sizes of the others.
var ggufSizes = [...]int64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}

// A ggufReader keeps its first error, and reads zeros after it.
type ggufReader struct {
	r   *bufio.Reader
	pos int64
	err error
}

func (g *ggufReader) fail(format string, args ...any) {
	if g.err == nil {
		g.err = fmt.Errorf(format, args...)
	}
}

// take returns the next n bytes, until the next call. n is at most the buffer's size.
func (g *ggufReader) take(n int64) []byte {
	if g.err != nil {
		return nil
	}
	var b []byte
	b, g.err = g.r.Peek(int(n))
	g.skip(n)
	return b
}

func (g *ggufReader) skip(n int64) {
	if n < 0 || n > maxHeader-g.pos {
		g.fail("its header is over %d MiB", maxHeader>>20)
	}
	if g.err == nil {
		_, g.err = g.r.Discard(int(n))
		g.pos += n
	}
}

func (g *ggufReader) number(size int64) int64 {
	var b [8]byte
	copy(b[:], g.take(size))
	return int64(binary.LittleEndian.Uint64(b[:]))
}

// text skips a string too long to be a name.
func (g *ggufReader) text() string {
	n := g.number(8)
	if n < 0 || n > 256 {
		g.skip(n)
		return ""
	}
	return string(g.take(n))
}

// value reads one piece of metadata, and skips it if it is an array.
func (g *ggufReader) value(kind int64, nested bool) (n int64, s string) {
	switch {
	case kind >= int64(len(ggufSizes)) || (kind == ggufArray && nested):
		g.fail("its header has a value of unknown type %d", kind)
	case kind == ggufString && nested:
		g.skip(g.number(8))
	case kind == ggufString:
		s = g.text()
	case kind == ggufArray:
		element, count := g.number(4), g.number(8)
		if count < 0 || count > maxHeader {
			g.skip(-1)
		} else if element < int64(len(ggufSizes)) && ggufSizes[element] > 0 {
			g.skip(count * ggufSizes[element])
			break
		}
		for ; count > 0 && g.err == nil; count-- {
			g.value(element, true)
		}
	default:
		n = g.number(ggufSizes[kind])
	}
	return n, s
}

func (w *weights) readGGUF(r io.Reader, size int64) error {
	g := &ggufReader{r: bufio.NewReaderSize(r, 64<<10)}
	g.skip(4)
	version, tensors, keys := g.number(4), g.number(8), g.number(8)
	if version != 2 && version != 3 {
		g.fail("GGUF version %d is not known", version)
	}
	if tensors < 0 || tensors > maxTensors || keys < 0 || keys > maxTensors {
		g.fail("its header claims %d tensors and %d keys", uint64(tensors), uint64(keys))
	}
	alignment := int64(32)
	for ; keys > 0 && g.err == nil; keys-- {
		key := g.text()
		switch n, s := g.value(g.number(4), false); {
		case key == "general.architecture":
			w.architecture = s
		case key == "general.alignment" && n > 0 && n < maxHeader:
			alignment = n
		case strings.HasSuffix(key, ".expert_count"):
			w.expertCount = n
		case strings.HasSuffix(key, ".expert_used_count"):
			w.used = n
		}
	}

	type tensor struct {
		name   string
		dims   []int64
		offset int64
	}
	var all []tensor
	for ; tensors > 0 && g.err == nil; tensors-- {
		t := tensor{name: g.text()}
		rank := g.number(4)
		if rank > 8 {
			g.fail("tensor %.64q has %d dimensions", t.name, rank)
		}
		for ; rank > 0 && g.err == nil; rank-- {
			t.dims = append(t.dims, g.number(8))
		}
		g.skip(4)
		t.offset = g.number(8)
		all = append(all, t)
	}
	if g.err != nil {
		return g.err
	}

	// A tensor's size is the distance to the next, whatever its quantization.
	w.format = "gguf"
	slices.SortFunc(all, func(a, b tensor) int { return cmp.Compare(b.offset, a.offset) })
	end := size - (g.pos+alignment-1)/alignment*alignment
	for _, t := range all {
		if t.offset < 0 || t.offset > end {
			return errors.New("the file is shorter than its header says")
		}
		if err := w.add(t.name, t.dims, end-t.offset); err != nil {
			return err
		}
		end = t.offset
	}
	return nil
}
