// Package tokenstream finds the tokens in an inference server's response: OpenAI's
// chat, completions and responses, Anthropic's messages, Ollama's and
// llama.cpp's own, as server-sent events, JSON Lines or one JSON value.
package tokenstream

import (
	"bytes"
	"strings"
)

type framing uint8

const (
	undecided framing = iota
	events
	values
)

// A Parser reads one response body, in pieces of any size, in constant memory.
// The zero Parser is ready.
type Parser struct {
	Response
	// Lines says that the body is JSON Lines, so that a newline ends a bad value.
	Lines bool

	framing framing
	json    scanner

	// The state of an event stream.
	name       [8]byte // the start of the line's field name
	nameLen    int
	inValue    bool
	isData     bool
	afterCR    bool
	head       [8]byte // the start of the event's data
	headLen    int
	event      [8]byte // the start of the event's name
	eventLen   int
	errorField bool
}

// Feed reads the next piece, and returns the tokens that it completed.
func (p *Parser) Feed(data []byte) (arrived Arrival) {
	if p.framing == undecided {
		const bomAndBlanks = "\xef\xbb\xbf \t\r\n"
		for len(data) > 0 && strings.IndexByte(bomAndBlanks, data[0]) >= 0 {
			data = data[1:]
		}
		if len(data) == 0 {
			return arrived
		}
		if p.framing = events; data[0] == '{' || data[0] == '[' {
			p.framing = values
		}
	}
	for len(data) > 0 {
		if p.framing == events {
			data = p.feedLine(data, &arrived)
		} else {
			data = p.feedValue(data, &arrived)
		}
	}
	return arrived
}

// Finish takes an event that lacks only its closing blank line.
func (p *Parser) Finish() (arrived Arrival) {
	if p.framing == events && (p.json.complete() || p.sawDone()) {
		p.dispatch(&arrived)
	}
	p.Partial = p.json.began
	return arrived
}

func (p *Parser) feedValue(data []byte, arrived *Arrival) []byte {
	line, ends := data, false
	if p.Lines || p.Events > 0 {
		line, _, ends = bytes.Cut(data, []byte("\n"))
	}
	n := p.json.scan(line)
	switch {
	case p.json.complete():
		p.take(&p.json.event, true, arrived)
	case ends && n == len(line):
		if n++; p.json.began || p.json.broken {
			p.Skipped++
		}
	default:
		return data[n:]
	}
	p.json.reset()
	return data[n:]
}

// feedLine reads up to the end of a line, by the HTML standard's rules.
func (p *Parser) feedLine(data []byte, arrived *Arrival) []byte {
	if wasCR := p.afterCR; wasCR {
		if p.afterCR = false; data[0] == '\n' {
			return data[1:]
		}
	}
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		end = cr
	}
	line := data[:end]
	if !p.inValue {
		var name []byte
		name, line, p.inValue = bytes.Cut(line, []byte(":"))
		p.nameLen += copy(p.name[p.nameLen:], name)
		p.isData = p.inValue && string(p.name[:p.nameLen]) == "data"
	}
	if p.isData {
		p.feedData(line)
	} else if p.inValue && string(p.name[:p.nameLen]) == "event" {
		p.eventLen += copy(p.event[p.eventLen:], line)
	}
	if end == len(data) {
		return nil
	}
	// Older llama.cpp servers send an error in a field of its own.
	p.errorField = p.errorField || (p.inValue && string(p.name[:p.nameLen]) == "error")
	if p.nameLen == 0 && !p.inValue {
		p.dispatch(arrived)
	}
	p.nameLen, p.inValue, p.isData, p.afterCR = 0, false, false, data[end] == '\r'
	return data[end+1:]
}

func (p *Parser) feedData(data []byte) {
	if p.headLen == 0 {
		data = bytes.TrimLeft(data, " ")
	}
	p.headLen += copy(p.head[p.headLen:], data)
	for len(data) > 0 {
		data = data[p.json.scan(data):]
	}
}

func (p *Parser) sawDone() bool { return string(bytes.TrimSpace(p.head[:p.headLen])) == "[DONE]" }

func (p *Parser) dispatch(arrived *Arrival) {
	switch {
	case p.errorField, string(bytes.TrimSpace(p.event[:p.eventLen])) == "error":
		p.fail(p.json.failureKind.bytes())
	case p.sawDone():
		p.Complete, p.Over = true, true
	case p.json.complete():
		p.take(&p.json.event, false, arrived)
	case p.headLen > 0:
		p.Skipped++
	}
	p.json.reset()
	p.headLen, p.eventLen, p.errorField = 0, 0, false
}
