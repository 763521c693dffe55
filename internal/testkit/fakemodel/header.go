package fakemodel

import (
	"encoding/binary"
	"math"
)

var le = binary.LittleEndian

// GGUF's codes for the types of metadata.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeString  = 8
	typeArray   = 9
)

// A Header builds the start of a GGUF file, version 3.
type Header struct {
	meta, tensors   []byte
	keys, numTensor uint64
	// DataSize is how many bytes of weights must follow.
	DataSize int
}

func appendString(b []byte, s string) []byte { return append(le.AppendUint64(b, uint64(len(s))), s...) }

func (h *Header) key(key string, kind uint32) []byte {
	h.keys++
	return le.AppendUint32(appendString(h.meta, key), kind)
}

// String adds a piece of metadata.
func (h *Header) String(key, v string) { h.meta = appendString(h.key(key, typeString), v) }

// Uint32 adds a piece of metadata.
func (h *Header) Uint32(key string, v int) {
	h.meta = le.AppendUint32(h.key(key, typeUint32), uint32(v))
}

// Float32 adds a piece of metadata.
func (h *Header) Float32(key string, v float32) {
	h.meta = le.AppendUint32(h.key(key, typeFloat32), math.Float32bits(v))
}

// Strings adds a piece of metadata.
func (h *Header) Strings(key string, vs []string) {
	h.meta = le.AppendUint64(le.AppendUint32(h.key(key, typeArray), typeString), uint64(len(vs)))
	for _, v := range vs {
		h.meta = appendString(h.meta, v)
	}
}

// Int32s adds a piece of metadata.
func (h *Header) Int32s(key string, vs []int) {
	h.meta = le.AppendUint64(le.AppendUint32(h.key(key, typeArray), typeInt32), uint64(len(vs)))
	for _, v := range vs {
		h.meta = le.AppendUint32(h.meta, uint32(v))
	}
}

// Tensor adds a tensor of a ggml type, whose size is a multiple of 32 bytes.
func (h *Header) Tensor(name string, dims []int, kind uint32, size int) {
	h.numTensor++
	h.tensors = le.AppendUint32(appendString(h.tensors, name), uint32(len(dims)))
	for _, d := range dims {
		h.tensors = le.AppendUint64(h.tensors, uint64(d))
	}
	h.tensors = le.AppendUint64(le.AppendUint32(h.tensors, kind), uint64(h.DataSize))
	h.DataSize += size
}

// Bytes returns the header, padded to where the weights begin.
func (h *Header) Bytes() []byte {
	b := le.AppendUint64(le.AppendUint64(le.AppendUint32([]byte("GGUF"), 3), h.numTensor), h.keys)
	b = append(append(b, h.meta...), h.tensors...)
	return append(b, make([]byte, -len(b)&(alignment-1))...)
}
