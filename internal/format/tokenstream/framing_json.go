package tokenstream

import "bytes"

// A linesFramer reads JSON Lines, or a single JSON value.
type linesFramer struct {
	response *Response
	json     scanner
	how      framing
}

func newLinesFramer(r *Response, declared bool) *linesFramer {
	f := &linesFramer{response: r, how: bareJSON}
	if declared {
		f.how = jsonLines
	}
	f.json.reset(rootNode)
	return f
}

func (f *linesFramer) feed(data []byte) {
	for len(data) > 0 {
		// In JSON Lines, we can pick up again at the line after a malformed value.
		line := data
		endsLine := false
		if f.how == jsonLines {
			line, _, endsLine = bytes.Cut(data, []byte("\n"))
		}
		n := f.json.scan(line)
		data = data[n:]
		switch {
		case f.json.progress == whole:
			f.response.take(&f.json.found, f.how)
			f.how = jsonLines
			f.json.reset(rootNode)
		case endsLine:
			if f.json.progress != notBegun {
				f.response.Skipped++
			}
			f.json.reset(rootNode)
			data = data[1:]
		}
	}
}

func (f *linesFramer) finish() (inEvent bool) { return f.json.progress == reading }

// An arrayFramer reads the elements of a JSON array, from after its opening bracket.
type arrayFramer struct {
	response *Response
	json     scanner
	closed   bool
}

func newArrayFramer(r *Response) *arrayFramer {
	f := &arrayFramer{response: r}
	f.json.reset(rootNode)
	return f
}

func (f *arrayFramer) feed(data []byte) {
	for len(data) > 0 && !f.closed {
		if f.json.progress == notBegun {
			data = bytes.TrimLeft(data, ", \t\r\n")
			if bytes.HasPrefix(data, []byte("]")) {
				f.closed = true
				f.response.ending = endedCleanly
				return
			}
		}
		data = data[f.json.scan(data):]
		if f.json.progress == whole {
			f.response.take(&f.json.found, jsonArray)
			f.json.reset(rootNode)
		}
	}
}

func (f *arrayFramer) finish() (inEvent bool) { return f.json.progress == reading }
