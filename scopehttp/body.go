package scopehttp

import (
	"net/http"
	"strings"

	"github.com/scope/scope/internal/format/tokenstream"
	"github.com/scope/scope/internal/guard"
)

// A bodyParser parses a copy of a response's body, compressed or not.
type bodyParser struct {
	tokenstream.Parser
	// encoding is the declared compression, until the first byte shows whether it
	// has been applied yet.
	encoding string
	inflater *inflater
	// unreadable means that the rest of the body cannot be parsed.
	unreadable bool
}

func newBodyParser(header http.Header) *bodyParser {
	b := &bodyParser{}
	b.Lines = isJSONLines(header)
	switch encoding := strings.ToLower(header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip", "deflate":
		b.encoding = encoding
	default:
		b.unreadable = true
	}
	return b
}

func isJSONLines(header http.Header) bool {
	contentType := strings.ToLower(header.Get("Content-Type"))
	return strings.Contains(contentType, "ndjson") || strings.Contains(contentType, "jsonl")
}

// isStream reports whether a response says that it is a series of events.
func isStream(header http.Header) bool {
	contentType := strings.ToLower(header.Get("Content-Type"))
	return isJSONLines(header) ||
		strings.HasPrefix(contentType, "text/event-stream") ||
		strings.HasPrefix(contentType, "application/vnd.amazon.eventstream")
}

// feed parses the next piece of the body.
func (b *bodyParser) feed(data []byte) {
	if b.unreadable || len(data) == 0 {
		return
	}
	if b.encoding != "" {
		// Middleware outside may have set the header, and compress only later.
		b.inflater = inflaterFor(b.encoding, data[0], b.Feed)
		b.encoding = ""
	}
	if b.inflater != nil {
		b.unreadable = !b.inflater.feed(data)
		return
	}
	err := guard.Call(func() { b.Feed(data) })
	b.unreadable = err != nil
}

// finish is called once, when no more of the body will be fed.
func (b *bodyParser) finish() {
	if b.inflater != nil {
		b.inflater.close()
	}
	if !b.unreadable {
		err := guard.Call(b.Finish)
		b.unreadable = err != nil
	}
}
