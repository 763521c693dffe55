package tokenstream

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// A frame of Amazon's event stream has four sections: a prelude, headers, a
// payload and a checksum. The prelude holds the length of the frame, the length
// of the headers, and a checksum of those two.
const (
	preludeSize  = 12
	checksumSize = 4
	// maxHeaders is how much is kept of a frame's headers. Bedrock's take about 100 bytes.
	maxHeaders = 4096
)

type frameSection uint8

const (
	inPrelude frameSection = iota
	inHeaders
	inPayload
	inChecksum
	// lostPlace means that a prelude was damaged, so no later frame can be found.
	lostPlace
)

// chunkNode is the top of an InvokeModel payload. The model's own event is in
// it, in base64, at chunkBytesNode.
var (
	chunkBytesNode = &node{path: "bytes"}
	chunkNode      = &node{children: map[string]*node{"bytes": chunkBytesNode}}
)

// An amazonFramer reads Amazon's binary event stream. The AWS SDK's decoder
// pulls from a reader and holds each frame whole, so it does not fit here.
type amazonFramer struct {
	response *Response

	section     frameSection
	left        int    // bytes still to come of this section
	payloadSize int    // known from the prelude
	kept        []byte // the prelude, or the start of the headers
	headers     frameHeaders

	payload scanner
	// inner reads the event that is inside an InvokeModel payload.
	inner scanner
	// group collects the four characters that base64 decodes at a time.
	group   []byte
	decoded [3]byte
}

func newAmazonFramer(r *Response) *amazonFramer {
	f := &amazonFramer{response: r, left: preludeSize}
	f.payload.diverted = chunkBytesNode
	f.payload.divert = f.feedBase64
	return f
}

func (f *amazonFramer) feed(data []byte) {
	for len(data) > 0 && f.section != lostPlace {
		n := min(len(data), f.left)
		switch f.section {
		case inPrelude, inHeaders:
			f.kept = appendUpTo(f.kept, data[:n], maxHeaders)
		case inPayload:
			f.payload.scanAll(data[:n])
		default:
		}
		data = data[n:]
		f.left -= n
		if f.left == 0 {
			f.endSection()
		}
	}
}

func (f *amazonFramer) endSection() {
	switch f.section {
	case inPrelude:
		f.readPrelude()
	case inHeaders:
		f.headers = readFrameHeaders(f.kept)
		f.beginPayload()
	case inPayload:
		f.section = inChecksum
		f.left = checksumSize
	default:
		f.dispatch()
		f.section = inPrelude
		f.left = preludeSize
		f.kept = f.kept[:0]
	}
}

func (f *amazonFramer) readPrelude() {
	const maxFrame = 1 << 30
	frameSize := int64(binary.BigEndian.Uint32(f.kept))
	headersSize := int64(binary.BigEndian.Uint32(f.kept[4:]))
	payloadSize := frameSize - preludeSize - headersSize - checksumSize
	isIntact := crc32.ChecksumIEEE(f.kept[:8]) == binary.BigEndian.Uint32(f.kept[8:])
	if !isIntact || payloadSize < 0 || frameSize > maxFrame {
		f.section = lostPlace
		f.response.Skipped++
		return
	}
	f.section = inHeaders
	f.left = int(headersSize)
	f.payloadSize = int(payloadSize)
	f.kept = f.kept[:0]
}

func (f *amazonFramer) isChunk() bool { return string(f.headers.eventType) == "chunk" }

func (f *amazonFramer) beginPayload() {
	f.section = inPayload
	f.left = f.payloadSize
	if f.isChunk() {
		f.payload.reset(chunkNode)
		f.inner.reset(rootNode)
		f.group = f.group[:0]
	} else {
		// The event's type acts as the key under which its payload lies.
		f.payload.reset(rootNode.child(f.headers.eventType))
	}
}

// feedBase64 decodes some of an InvokeModel payload's event, and scans it.
func (f *amazonFramer) feedBase64(encoded []byte) {
	const groupSize = 4
	for _, c := range encoded {
		f.group = append(f.group, c)
		if len(f.group) < groupSize {
			continue
		}
		n, err := base64.StdEncoding.Decode(f.decoded[:], f.group)
		f.group = f.group[:0]
		if err != nil {
			f.inner.progress = broken
		}
		f.inner.scanAll(f.decoded[:n])
	}
}

// dispatch ends a frame.
func (f *amazonFramer) dispatch() {
	event := &f.payload
	if f.isChunk() {
		event = &f.inner
	}
	switch {
	case f.headers.isError:
		f.response.fail(f.headers.errorType)
	case event.progress == whole:
		f.response.take(&event.found, amazonEventStream)
	case f.payloadSize > 0:
		f.response.Skipped++
	}
}

func (f *amazonFramer) finish() (inEvent bool) {
	betweenFrames := f.section == inPrelude && len(f.kept) == 0
	return !betweenFrames && f.section != lostPlace
}

// frameHeaders are the headers that say what a frame holds.
type frameHeaders struct {
	eventType []byte
	isError   bool
	errorType []byte
}

// readFrameHeaders reads as many headers as are whole. Each is a length, a name,
// a type and a value.
func readFrameHeaders(p []byte) (h frameHeaders) {
	for len(p) > 0 {
		nameEnd := 1 + int(p[0])
		if nameEnd >= len(p) {
			break
		}
		value, rest, ok := cutHeaderValue(p[nameEnd], p[nameEnd+1:])
		if !ok {
			break
		}
		switch string(p[1:nameEnd]) {
		case ":event-type":
			h.eventType = value
		case ":message-type":
			h.isError = string(value) == "exception" || string(value) == "error"
		case ":exception-type", ":error-code":
			h.errorType = value[:min(len(value), maxName)]
		}
		p = rest
	}
	return h
}

// cutHeaderValue splits p after a value of the given type.
func cutHeaderValue(valueType byte, p []byte) (value, rest []byte, ok bool) {
	// The types are true, false, integers of four sizes, bytes, a string, a time
	// and a UUID. Bytes and a string begin with their length.
	const hasLength = -1
	sizes := [...]int{0, 0, 1, 2, 4, 8, hasLength, hasLength, 8, 16}
	if int(valueType) >= len(sizes) {
		return nil, nil, false
	}
	size := sizes[valueType]
	if size == hasLength {
		if len(p) < 2 {
			return nil, nil, false
		}
		size = int(binary.BigEndian.Uint16(p))
		p = p[2:]
	}
	if size > len(p) {
		return nil, nil, false
	}
	return p[:size], p[size:], true
}
