package tokenstream

import "bytes"

// maxDepth is how deep fields are told apart. Deeper values are only skipped.
const maxDepth = 16

// An event is what one JSON value held.
type event struct {
	named, filled       uint32 // bits by field: its key was there; its value was not empty, null or false
	counts              [numFields - promptTokens]int
	kind, model         short
	failureKind, finish short
}

func (e *event) has(f field) bool   { return e.named&(1<<f) != 0 }
func (e *event) holds(f field) bool { return e.filled&(1<<f) != 0 }
func (e *event) count(f field) int  { return e.counts[f-promptTokens] }

// A short is the start of a string.
type short struct {
	n   int
	buf [128]byte
}

func (s *short) add(p []byte)  { s.n += copy(s.buf[s.n:], p) }
func (s *short) bytes() []byte { return s.buf[:s.n] }

// A scanner reads JSON in pieces of any size, and keeps none of it. So an event
// of megabytes costs no memory, and generated text is never held. It checks
// only that brackets and quotes balance.
type scanner struct {
	event
	depth   int
	places  [maxDepth]field
	arrays  uint32 // bits by depth
	place   field  // of the next value
	wantKey bool

	inString, escaped bool
	into              *short // where the string in hand goes, or nil
	key               short
	fraction          bool
	began, broken     bool
}

func (s *scanner) reset() {
	s.named, s.filled, s.counts = 0, 0, [len(s.counts)]int{}
	s.kind.n, s.model.n, s.failureKind.n, s.finish.n = 0, 0, 0, 0
	s.depth, s.wantKey, s.inString, s.escaped, s.began, s.broken = 0, false, false, false, false, false
}

// complete reports whether one whole value has been read.
func (s *scanner) complete() bool { return s.began && s.depth == 0 && !s.broken }

// scan reads up to the end of the top-level value, and returns how far it got.
func (s *scanner) scan(p []byte) int {
	for i := 0; i < len(p); i++ {
		if s.inString {
			i += s.scanString(p[i:]) - 1
			continue
		}
		switch c := p[i]; {
		case c <= ' ' || c == ':':
		case c == '{' || c == '[':
			s.open(c == '[')
		case s.depth == 0:
			s.broken = true
		case c == '"':
			s.beginString()
		case c == ',':
			s.next()
		case c == '}' || c == ']':
			if s.depth--; s.depth == 0 {
				return i + 1
			}
			s.place, s.wantKey = ignored, false
		case s.place >= promptTokens:
			s.digit(c)
		case c == 't':
			s.filled |= 1 << s.place
		}
	}
	return len(p)
}

func (s *scanner) open(array bool) {
	if s.depth == 0 {
		s.broken, s.began, s.place = s.broken || s.began, true, root
	}
	if !array && (s.place == toolCalls || s.place == failure) {
		s.filled |= 1 << s.place
	}
	if s.depth < maxDepth {
		if s.places[s.depth], s.arrays = s.place, s.arrays&^(1<<s.depth); array {
			s.arrays |= 1 << s.depth
		}
	}
	s.depth++
	s.next()
}

// next prepares for a member or an element.
func (s *scanner) next() {
	s.place, s.wantKey = ignored, false
	if d := s.depth - 1; d < maxDepth {
		if s.wantKey = s.arrays&(1<<d) == 0; !s.wantKey {
			s.place = s.places[d]
		}
	}
}

func (s *scanner) digit(c byte) {
	n := &s.counts[s.place-promptTokens]
	if s.fraction = s.fraction || c < '0' || c > '9'; !s.fraction && *n < 1e8 {
		*n = *n*10 + int(c-'0')
	}
}

func (s *scanner) beginString() {
	s.inString, s.into = true, nil
	switch {
	case s.wantKey:
		s.into = &s.key
	case s.place == kind:
		s.into = &s.kind
	case s.place == model:
		s.into = &s.model
	case s.place == failureKind:
		s.into = &s.failureKind
	case s.place == finishReason:
		s.into = &s.finish
	default:
		return
	}
	s.into.n = 0
}

// scanString reads at least one byte of a string, and returns how many.
func (s *scanner) scanString(p []byte) int {
	from := 0
	if s.escaped {
		s.escaped, from = false, 1
	}
	end := len(p)
	if i := bytes.IndexByte(p[from:], '"'); i >= 0 {
		end = from + i
	}
	// The quote, or the next piece's first byte, is escaped by an odd run of backslashes.
	for i := end - 1; i >= from && p[i] == '\\'; i-- {
		s.escaped = !s.escaped
	}
	if s.into != nil {
		s.into.add(p[:end])
	}
	if end > 0 && !s.wantKey {
		s.filled |= 1 << s.place
	}
	if end == len(p) || s.escaped {
		return end
	}
	if s.inString = false; s.wantKey {
		s.place, s.wantKey, s.fraction = s.places[s.depth-1].child(s.key.bytes()), false, false
		if s.named |= 1 << s.place; s.place >= promptTokens {
			s.counts[s.place-promptTokens] = 0
		}
	}
	return end + 1
}
