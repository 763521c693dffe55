package tokenstream

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A stringUse is what becomes of a string's contents.
type stringUse uint8

const (
	skipString stringUse = iota
	measureString
	keepString
	divertString
)

// A stringReader reads the inside of a JSON string in pieces of any size, and
// undoes its escapes.
type stringReader struct {
	use     stringUse
	measure text
	kept    []byte
	divert  func([]byte)

	escape    []byte // an escape that has not ended yet, from its backslash on
	surrogate rune   // the first half of a character that takes two escapes
	encoded   [utf8.UTFMax]byte
}

func (r *stringReader) begin(use stringUse, divert func([]byte)) {
	r.use = use
	r.divert = divert
	r.measure = text{}
	r.kept = r.kept[:0]
	r.escape = r.escape[:0]
	r.surrogate = 0
}

// read takes bytes up to and including the closing quote, and returns how many.
func (r *stringReader) read(p []byte) (n int, ended bool) {
	for n < len(p) {
		if len(r.escape) > 0 {
			r.readEscape(p[n])
			n++
			continue
		}
		start := n
		for n < len(p) && p[n] != '"' && p[n] != '\\' {
			n++
		}
		r.emit(p[start:n])
		if n == len(p) {
			break
		}
		if p[n] == '"' {
			return n + 1, true
		}
		r.escape = append(r.escape, '\\')
		n++
	}
	return n, false
}

// readEscape takes the next byte of an escape.
func (r *stringReader) readEscape(c byte) {
	r.escape = append(r.escape, c)
	if r.escape[1] == 'u' && len(r.escape) < len(`\u0000`) {
		return
	}
	char := unescape(r.escape)
	r.escape = r.escape[:0]
	if utf16.IsSurrogate(char) {
		if r.surrogate == 0 {
			r.surrogate = char
			return
		}
		char = utf16.DecodeRune(r.surrogate, char)
	}
	r.surrogate = 0
	r.emit(utf8.AppendRune(r.encoded[:0], char))
}

// unescape returns the character that a whole escape stands for.
func unescape(escape []byte) rune {
	switch escape[1] {
	case 'u':
		code, err := strconv.ParseUint(string(escape[2:]), 16, 16)
		if err != nil {
			return utf8.RuneError
		}
		return rune(code)
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	default:
		return rune(escape[1])
	}
}

func (r *stringReader) emit(p []byte) {
	switch r.use {
	case skipString:
	case measureString:
		r.measure.add(p)
	case keepString:
		r.kept = appendUpTo(r.kept, p, maxName)
	case divertString:
		r.divert(p)
	}
}

// appendUpTo appends as much of p as keeps dst within limit bytes.
func appendUpTo(dst, p []byte, limit int) []byte {
	return append(dst, p[:min(len(p), limit-len(dst))]...)
}
