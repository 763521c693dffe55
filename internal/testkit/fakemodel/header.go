package fakemodel

import (
	"encoding/binary"
	"math"
)

var le = binary.LittleEndian

// alignment is what the start of each tensor is a multiple of.
const alignment = 32

// GGUF's codes for the types of metadata.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeString  = 8
	typeArray   = 9
)

// A Header builds the start of a GGUF file of version 3. The zero Header is empty.
type Header struct {
	metadata, tensors     []byte
	keyCount, tensorCount uint64
	// DataSize is how many bytes of weights must follow.
	DataSize int
}

func appendString(b []byte, s string) []byte {
	b = le.AppendUint64(b, uint64(len(s)))
	return append(b, s...)
}

// key begins an entry of metadata. Its value must follow.
func (h *Header) key(key string, kind uint32) {
	h.keyCount++
	h.metadata = appendString(h.metadata, key)
	h.metadata = le.AppendUint32(h.metadata, kind)
}

// arrayKey begins an entry whose value is an array. Its elements must follow.
func (h *Header) arrayKey(key string, elementKind uint32, length int) {
	h.key(key, typeArray)
	h.metadata = le.AppendUint32(h.metadata, elementKind)
	h.metadata = le.AppendUint64(h.metadata, uint64(length))
}

// String adds a string to the metadata.
func (h *Header) String(key, v string) {
	h.key(key, typeString)
	h.metadata = appendString(h.metadata, v)
}

// Uint32 adds a whole number to the metadata.
func (h *Header) Uint32(key string, v int) {
	h.key(key, typeUint32)
	h.metadata = le.AppendUint32(h.metadata, uint32(v))
}

// Float32 adds a floating-point number to the metadata.
func (h *Header) Float32(key string, v float32) {
	h.key(key, typeFloat32)
	h.metadata = le.AppendUint32(h.metadata, math.Float32bits(v))
}

// Strings adds an array of strings to the metadata.
func (h *Header) Strings(key string, vs []string) {
	h.arrayKey(key, typeString, len(vs))
	for _, v := range vs {
		h.metadata = appendString(h.metadata, v)
	}
}

// Int32s adds an array of whole numbers to the metadata.
func (h *Header) Int32s(key string, vs []int) {
	h.arrayKey(key, typeInt32, len(vs))
	for _, v := range vs {
		h.metadata = le.AppendUint32(h.metadata, uint32(v))
	}
}

// Tensor adds a tensor. Its kind is ggml's number for its type, and its size in
// bytes must be a multiple of 32.
func (h *Header) Tensor(name string, dims []int, kind uint32, size int) {
	h.tensorCount++
	h.tensors = appendString(h.tensors, name)
	h.tensors = le.AppendUint32(h.tensors, uint32(len(dims)))
	for _, d := range dims {
		h.tensors = le.AppendUint64(h.tensors, uint64(d))
	}
	h.tensors = le.AppendUint32(h.tensors, kind)
	h.tensors = le.AppendUint64(h.tensors, uint64(h.DataSize))
	h.DataSize += size
}

// Bytes returns the header, padded to where the weights begin.
func (h *Header) Bytes() []byte {
	const version = 3
	b := le.AppendUint32([]byte("GGUF"), version)
	b = le.AppendUint64(b, h.tensorCount)
	b = le.AppendUint64(b, h.keyCount)
	b = append(b, h.metadata...)
	b = append(b, h.tensors...)
	for len(b)%alignment != 0 {
		b = append(b, 0)
	}
	return b
}
