package tokenstream

import "bytes"

// maxWord is how much is kept of a field's name, an event's name, or the start
// of its data. It is more than any word that we compare them with.
const maxWord = 16

// An sseFramer reads server-sent events, by the rules of the HTML standard.
type sseFramer struct {
	response *Response
	json     scanner

	// The line that is being read.
	fieldName []byte
	inValue   bool // its colon has been read
	afterCR   bool // the last line ended in CR, so an LF that follows belongs to it

	// The event that is being read.
	eventName  []byte
	dataStart  []byte
	errorField bool
}

func newSSEFramer(r *Response) *sseFramer {
	f := &sseFramer{response: r}
	f.json.reset(rootNode)
	return f
}

func (f *sseFramer) feed(data []byte) {
	for len(data) > 0 {
		if f.afterCR {
			f.afterCR = false
			data = bytes.TrimPrefix(data, []byte("\n"))
		}
		end := indexLineEnd(data)
		f.feedLine(data[:end])
		if end == len(data) {
			return
		}
		f.endLine()
		f.afterCR = data[end] == '\r'
		data = data[end+1:]
	}
}

// indexLineEnd returns the index of the first CR or LF, or else len(data).
func indexLineEnd(data []byte) int {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		return cr
	}
	return end
}

// feedLine reads some of a line.
func (f *sseFramer) feedLine(part []byte) {
	if !f.inValue {
		var name []byte
		name, part, f.inValue = bytes.Cut(part, []byte(":"))
		f.fieldName = appendUpTo(f.fieldName, name, maxWord)
	}
	if !f.inValue {
		return
	}
	switch string(f.fieldName) {
	case "data":
		f.feedData(part)
	case "event":
		f.eventName = appendUpTo(f.eventName, part, maxWord)
	case "error":
		// Older llama.cpp servers send an error in a field of its own.
		f.errorField = true
	}
}

func (f *sseFramer) feedData(part []byte) {
	if len(f.dataStart) == 0 {
		part = bytes.TrimLeft(part, " ")
	}
	f.dataStart = appendUpTo(f.dataStart, part, maxWord)
	f.json.scanAll(part)
}

func (f *sseFramer) endLine() {
	if len(f.fieldName) == 0 && !f.inValue {
		f.dispatch()
	}
	f.fieldName = f.fieldName[:0]
	f.inValue = false
}

// dispatch ends an event.
func (f *sseFramer) dispatch() {
	r := f.response
	switch {
	case string(bytes.TrimSpace(f.dataStart)) == "[DONE]":
		r.streamed = true
		r.ending = endedCleanly
	case f.json.progress == whole:
		r.take(&f.json.found, serverSentEvents)
	case len(f.dataStart) > 0 && !f.isError():
		r.Skipped++
	}
	if f.isError() {
		r.fail(nil)
	}
	f.json.reset(rootNode)
	f.eventName = f.eventName[:0]
	f.dataStart = f.dataStart[:0]
	f.errorField = false
}

func (f *sseFramer) isError() bool {
	return f.errorField || string(bytes.TrimSpace(f.eventName)) == "error"
}

// finish takes an event that lacks only its closing blank line.
func (f *sseFramer) finish() (inEvent bool) {
	if f.json.progress == whole || f.isError() {
		f.dispatch()
	}
	return f.json.progress == reading
}
