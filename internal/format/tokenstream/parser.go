package tokenstream

import "bytes"

// A framing is the way in which a body separates its events.
type framing uint8

const (
	serverSentEvents framing = iota
	// bareJSON is one value, which may span lines. It may prove to be the first of
	// JSON Lines that were not declared as such.
	bareJSON
	jsonLines
	jsonArray
	amazonEventStream
)

// A framer cuts a body into events, and gives each to a Response.
type framer interface {
	// feed reads the next piece of the body.
	feed(data []byte)
	// finish is called at the body's end, and reports whether that cut an event short.
	finish() (inEvent bool)
}

// A Parser reads one response body, in pieces of any size. The zero Parser is
// ready to use, and must not be copied after that.
type Parser struct {
	Response
	// Lines says that the body is declared to be JSON Lines. Set it before Feed.
	Lines bool

	framer framer
}

// Feed reads the next piece of the body. Its tokens wait for [Response.Tell].
func (p *Parser) Feed(data []byte) {
	if p.framer == nil {
		data = skipBlanks(data)
		if len(data) == 0 {
			return
		}
		// Content-Type is often wrong or missing, so the first byte decides.
		switch data[0] {
		case '{':
			p.framer = newLinesFramer(&p.Response, p.Lines)
		case '[':
			p.framer = newArrayFramer(&p.Response)
			data = data[1:]
		case 0:
			p.framer = newAmazonFramer(&p.Response)
		default:
			p.framer = newSSEFramer(&p.Response)
		}
	}
	p.framer.feed(data)
}

// Finish says that the body has ended.
func (p *Parser) Finish() {
	if p.framer == nil {
		return
	}
	inEvent := p.framer.finish()
	if inEvent && !p.Over() {
		p.ending = endedInEvent
	}
}

// skipBlanks drops white space and a byte order mark, which can be split
// between pieces, from the start of data.
func skipBlanks(data []byte) []byte {
	blanks := []byte("\xef\xbb\xbf \t\r\n")
	for len(data) > 0 && bytes.IndexByte(blanks, data[0]) >= 0 {
		data = data[1:]
	}
	return data
}
