package marker

import "bytes"

// A Splitter cuts a stream into lines, however it is divided into writes. A line
// ends at "\n", "\r\n" or a lone "\r", as a progress bar writes.
type Splitter struct {
	// Each is called with every line, empty ones too, and must not keep it. Of a line
	// over MaxLine it gets only the start, and whole is false.
	Each func(line []byte, whole bool)

	pending     []byte
	cut         bool
	afterReturn bool // the last byte was "\r", so a "\n" now ends no further line
}

// Write never fails.
func (s *Splitter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			s.keep(rest)
			break
		}
		s.keep(rest[:end])
		if rest[end] == '\r' || !s.afterReturn {
			s.emit()
		}
		s.afterReturn = rest[end] == '\r'
		rest = rest[end+1:]
	}
	return len(data), nil
}

// Flush passes on a last line that has no end.
func (s *Splitter) Flush() {
	if len(s.pending) > 0 {
		s.emit()
	}
}

func (s *Splitter) keep(part []byte) {
	if len(part) == 0 {
		return
	}
	s.afterReturn = false
	if room := MaxLine - len(s.pending); len(part) > room {
		part = part[:room]
		s.cut = true
	}
	s.pending = append(s.pending, part...)
}

func (s *Splitter) emit() {
	s.Each(s.pending, !s.cut)
	s.pending = s.pending[:0]
	s.cut = false
}
