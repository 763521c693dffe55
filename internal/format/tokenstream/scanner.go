package tokenstream

import "strconv"

// maxDepth is how deep paths are told apart. Deeper values are only skipped.
const maxDepth = 16

// A scanner reads one JSON object or array in pieces of any size, and lists the
// values at known paths. encoding/json needs a whole string in memory, while an
// event can be megabytes long and must not be held. The scanner checks only that
// brackets and quotes balance.
type scanner struct {
	found values

	top      *node // the path of the outermost value
	progress progress
	offset   int // bytes read of this value

	open   [maxDepth]container
	depth  int
	arrays int   // how many of the open containers are arrays
	at     *node // the path of the next value, or nil if no dialect knows it
	isKey  bool  // the next string is a key

	inString bool
	str      stringReader
	literal  []byte // the start of a number, true, false or null

	// divert, if set, gets the string at the path diverted in place of a measure.
	divert   func([]byte)
	diverted *node
}

// progress is how far a scanner has got.
type progress uint8

const (
	notBegun progress = iota
	reading
	whole
	broken
)

// A container is an object or an array that has not been closed yet.
type container struct {
	at      *node
	isArray bool
	filled  bool
	start   int // the offset of its opening bracket
}

// reset prepares for a new value, whose keys are the children of top.
func (s *scanner) reset(top *node) {
	s.found.clear()
	s.top = top
	s.progress = notBegun
	s.offset = 0
	s.depth = 0
	s.arrays = 0
	s.inString = false
	s.literal = s.literal[:0]
}

// scan reads up to the end of the value, and returns how many bytes it took.
// Anything but white space after that end breaks the value.
func (s *scanner) scan(p []byte) int {
	for i := 0; i < len(p); {
		if s.progress == broken {
			break
		}
		if s.inString {
			n := s.scanString(p[i:])
			i += n
			s.offset += n
			continue
		}
		wasReading := s.progress == reading
		s.scanByte(p[i])
		i++
		s.offset++
		if wasReading && s.progress == whole {
			return i
		}
	}
	return len(p)
}

// scanAll reads all of p as part of one value.
func (s *scanner) scanAll(p []byte) {
	for len(p) > 0 {
		p = p[s.scan(p):]
	}
}

// scanByte reads one byte that is outside any string.
func (s *scanner) scanByte(c byte) {
	switch {
	case c <= ' ':
	case s.progress == notBegun && (c == '{' || c == '['):
		s.progress = reading
		s.at = s.top
		s.openContainer(c == '[')
	case s.progress != reading:
		s.progress = broken
	case c == ':':
	case c == '"':
		s.beginString()
	case c == '{' || c == '[':
		s.openContainer(c == '[')
	case c == '}' || c == ']':
		s.endLiteral()
		s.closeContainer()
	case c == ',':
		s.endLiteral()
		s.expectMember()
	case s.at != nil && len(s.literal) < maxName:
		s.literal = append(s.literal, c)
	}
}

// innermost returns the container that is being read, or nil if it is too deep.
func (s *scanner) innermost() *container {
	if s.depth == 0 || s.depth > maxDepth {
		return nil
	}
	return &s.open[s.depth-1]
}

func (s *scanner) openContainer(isArray bool) {
	s.depth++
	if c := s.innermost(); c != nil {
		*c = container{at: s.at, isArray: isArray, start: s.offset}
		if isArray {
			s.arrays++
		}
	}
	s.expectMember()
}

func (s *scanner) closeContainer() {
	if c := s.innermost(); c != nil {
		closed := value{at: c.at, shape: objectShape, filled: c.filled}
		if c.isArray {
			closed.shape = arrayShape
			s.arrays--
		} else {
			size := s.offset - c.start
			closed.text = text{bytes: size, symbols: size}
		}
		s.list(closed, nil)
	}
	s.depth--
	s.at = nil
	s.isKey = false
	if s.depth == 0 {
		s.progress = whole
	}
}

// expectMember prepares for the next key of an object, or element of an array.
func (s *scanner) expectMember() {
	c := s.innermost()
	s.at = nil
	s.isKey = c != nil && !c.isArray
	if c != nil && c.isArray {
		s.at = c.at
	}
}

func (s *scanner) list(found value, name []byte) {
	if found.at != nil {
		s.found.add(found, name, s.arrays > 0)
	}
}

func (s *scanner) endLiteral() {
	literal := s.literal
	s.literal = s.literal[:0]
	switch string(literal) {
	case "", "null":
	case "true", "false":
		s.list(value{at: s.at, shape: boolShape, filled: literal[0] == 't'}, nil)
	default:
		number, err := strconv.ParseFloat(string(literal), 64)
		if err == nil {
			s.list(value{at: s.at, shape: numberShape, filled: number != 0, number: number}, nil)
		}
	}
}

func (s *scanner) beginString() {
	s.inString = true
	switch {
	case s.isKey:
		s.str.begin(keepString, nil)
	case s.at == nil:
		s.str.begin(skipString, nil)
	case s.at == s.diverted:
		s.str.begin(divertString, s.divert)
	case s.at.keepText:
		s.str.begin(keepString, nil)
	default:
		s.str.begin(measureString, nil)
	}
}

// scanString reads some of a string, and returns how many bytes it took.
func (s *scanner) scanString(p []byte) int {
	n, ended := s.str.read(p)
	if !ended {
		return n
	}
	s.inString = false
	if s.isKey {
		c := s.innermost()
		c.filled = true
		s.at = c.at.child(s.str.kept)
		s.isKey = false
		return n
	}
	filled := s.str.measure.bytes > 0 || len(s.str.kept) > 0
	s.list(value{at: s.at, shape: stringShape, filled: filled, text: s.str.measure}, s.str.kept)
	return n
}
