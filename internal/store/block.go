package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/scope/scope/profile"
)

// A Kind says what a block holds. The values are part of the recording format.
type Kind byte

// The kinds of block.
const (
	// KindDetail holds ticks, batches and notes.
	KindDetail Kind = 'd'
	// KindRequests holds one batch with nothing but the records of requests. It
	// follows the detail that ends with the rest of that batch.
	KindRequests Kind = 'r'
	// KindCheckpoint holds the header and a checkpoint of the whole run so far.
	KindCheckpoint Kind = 'c'
	// KindHeader holds the header, and begins a segment.
	KindHeader Kind = 'h'
	// KindSummary holds the summary of one interval.
	KindSummary Kind = 's'
	// KindComplete is empty. It says that the blocks before it hold all the requests
	// that were recorded in its time.
	KindComplete Kind = 'k'
)

// A Span is the time after From, up to and including To. Both are nanoseconds
// since the start of the run.
type Span struct{ From, To int64 }

// A Block is one gzip member with a stamp, which gives its kind, its time and its
// size. A reader hops from stamp to stamp without decompressing anything, so a file
// is its own index. The stamp is in the extra field of the member's header
// (RFC 1952), which every other gzip reader skips.
type Block struct {
	Span
	Kind Kind
	// Unstamped marks a whole file that has no stamps, and holds every kind of record.
	Unstamped bool
	source    io.ReaderAt
	offset    int64
	size      int64
}

// A stamped member begins with stampPrefix, and then has the block's kind, size,
// start and end, in little-endian order.
const (
	plainHeaderSize = 10
	stampSize       = len(stampPrefix) + 1 + 4 + 8 + 8

	stampPrefix = "\x1f\x8b\x08" + // gzip, with deflate
		"\x04" + // the only flag: there is an extra field
		"\x00\x00\x00\x00\x00\xff" + // no time, level or system
		"\x19\x00" + // the extra field has 25 bytes
		"sc\x15\x00" // scope's own subfield has 21
)

// AppendBlock appends a block to dst. member is a gzip member with no optional
// fields in its header, as [profile.Writer] writes them.
func AppendBlock(dst []byte, kind Kind, span Span, member []byte) []byte {
	body := member[plainHeaderSize:]
	dst = append(dst, stampPrefix...)
	dst = append(dst, byte(kind))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(stampSize+len(body)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(span.From))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(span.To))
	return append(dst, body...)
}

// Compress returns data as a gzip member. It takes more time than [profile.Writer]
// does, to give a smaller result.
func Compress(data []byte) []byte {
	var member bytes.Buffer
	gz := gzip.NewWriter(&member)
	_, _ = gz.Write(data) // A bytes.Buffer takes everything.
	_ = gz.Close()
	return member.Bytes()
}

// NewBlock returns a block that is held in memory.
func NewBlock(kind Kind, span Span, member []byte) Block {
	data := AppendBlock(nil, kind, span, member)
	return Block{Span: span, Kind: kind, source: bytes.NewReader(data), size: int64(len(data))}
}

// Size returns the bytes that the block takes in its file.
func (b Block) Size() int64 { return b.size }

func (b Block) bytes() ([]byte, error) {
	data := make([]byte, b.size)
	_, err := b.source.ReadAt(data, b.offset)
	return data, err
}

// bareHeader goes before a block that is read on its own, since a
// [profile.Reader] takes nothing without a header.
var bareHeader = sync.OnceValue(func() []byte {
	return Compress(fmt.Appendf(nil, "{\"header\":{\"format\":%q}}\n", profile.Format))
})

// Scan passes each record of the block to visit, and stops at its first error.
func (b Block) Scan(visit func(profile.Record) error) error {
	r := profile.NewReader(io.MultiReader(bytes.NewReader(bareHeader()), io.NewSectionReader(b.source, b.offset, b.size)))
	if _, err := r.Read(); err != nil {
		return err
	}
	for {
		rec, err := r.Read()
		if err == io.EOF { //nolint:errorlint // Read promises io.EOF itself
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(rec); err != nil {
			return err
		}
	}
}

// maxBlocks bounds the memory that the index of one file takes.
const maxBlocks = 2 << 20

var errNoStamp = errors.New("a block has no stamp")

// index lists the whole blocks of a file. It stops without an error at one that is
// cut short, as the last one is after a kill or while it is being written.
func index(f File) (blocks []Block, err error) {
	stamps := stampReader{file: f}
	for offset := int64(0); offset+int64(stampSize) <= f.Size() && len(blocks) < maxBlocks; {
		b, err := stamps.at(offset)
		if err != nil {
			return blocks, err
		}
		offset += b.size
		if offset <= f.Size() {
			blocks = append(blocks, b)
		}
	}
	return blocks, nil
}

// A stampReader reads a little ahead, so that small blocks do not cost a system
// call each.
type stampReader struct {
	file   File
	start  int64 // where window begins in the file
	window []byte
	buffer [4096]byte
}

func (r *stampReader) at(offset int64) (Block, error) {
	if offset < r.start || offset+int64(stampSize) > r.start+int64(len(r.window)) {
		n, err := r.file.ReadAt(r.buffer[:], offset)
		if n < stampSize {
			return Block{}, err
		}
		r.start = offset
		r.window = r.buffer[:n]
	}
	fields, stamped := bytes.CutPrefix(r.window[offset-r.start:], []byte(stampPrefix))
	if !stamped {
		return Block{}, errNoStamp
	}
	b := Block{Kind: Kind(fields[0]), source: r.file, offset: offset}
	b.size = int64(binary.LittleEndian.Uint32(fields[1:]))
	b.From = int64(binary.LittleEndian.Uint64(fields[5:]))
	b.To = int64(binary.LittleEndian.Uint64(fields[13:]))
	if b.size < int64(stampSize) || b.From < 0 || b.To < b.From {
		return Block{}, errNoStamp
	}
	return b, nil
}

// Continuous returns the times that the detail among blocks covers without a hole.
func Continuous(blocks []Block) (spans []Span) {
	for _, b := range blocks {
		last := len(spans) - 1
		switch {
		case b.Kind == KindRequests:
		case last >= 0 && b.From <= spans[last].To:
			spans[last].To = max(spans[last].To, b.To)
		default:
			spans = append(spans, b.Span)
		}
	}
	return spans
}
