package scopehttp

import "time"

// The notes that a server's way of writing can leave in the profile.
const (
	noteHeld = "a handler wrote tokens long before it flushed them, so its client got them late; " +
		"they are timed when they left. Call Flush after each event"
	noteTimeoutHandler = "http.TimeoutHandler held tokens back until the handler returned, so its client got them late; " +
		"they are timed when they left. Limit a stream with its context's deadline instead"
	noteUnflushed = "a handler did not flush its tokens, so they left whenever a buffer filled, which cannot be seen; " +
		"those requests have no TTFT or rate. Call Flush after each event"
	noteBypassed = "a framework wrote or flushed responses past scopehttp.Handler, so their tokens could not be timed. " +
		"Wrap the whole router instead of using an adapter: scopehttp.Handler(router)"
	noteHijacked = "a handler took over its connection, so its tokens could not be seen"
)

const (
	// serverBuffer is how many bytes net/http holds before it sends them unasked.
	serverBuffer = 4096
	// longHold is how long tokens must wait for a flush to be worth a note.
	longHold = 50 * time.Millisecond
	// harmlessDoubt is how far off a token's time may be, and still be used.
	harmlessDoubt = 5 * time.Millisecond
)

// An outbox follows the bytes that a handler has written and that have not left
// the server yet, to tell when their tokens reach the client.
type outbox struct {
	path writePath

	buffered int
	// holdsTokens means that there are tokens among those bytes. holdsReply means
	// that there are tokens, or some of a reply that is not streamed.
	holdsTokens, holdsReply bool
	hasSent, hasFlushed     bool

	// heldSince is when a write first found tokens still waiting.
	heldSince time.Time
	// doubtSince is when tokens were taken to leave, although we could not see it.
	doubtSince time.Time
	// heldLong and lostTrack record that either of those lasted.
	heldLong, lostTrack bool
}

// put takes the progress that a write has made.
func (o *outbox) put(now progress) {
	if o.holdsTokens && o.heldSince.IsZero() {
		o.heldSince = time.Now()
	}
	o.holdsTokens = now.waiting
	o.holdsReply = now.waiting || !now.streamed
}

// wrote counts n more bytes, and reports whether that made tokens leave. A full
// buffer is sent in pieces that end anywhere, so when a client can read those
// tokens is in doubt, unless a flush follows at once.
func (o *outbox) wrote(n int) bool {
	o.buffered += n
	if o.buffered <= serverBuffer || o.path == heldToReturn || o.path == noServer {
		return false
	}
	o.buffered = 0
	return o.emptyInDoubt()
}

// serverFlush is for the flushes that net/http makes by itself during an io.Copy.
// It reports whether tokens left.
func (o *outbox) serverFlush() bool {
	switch o.path {
	case heldToReturn, noServer:
		return false
	case direct:
		o.buffered = 0
		return o.empty()
	default:
		// Middleware may have passed the copy on to net/http, or not.
		return o.emptyInDoubt()
	}
}

func (o *outbox) emptyInDoubt() bool {
	if o.holdsTokens && o.doubtSince.IsZero() {
		o.doubtSince = time.Now()
	}
	return o.empty()
}

// flush is for the handler's Flush. It reports whether tokens left.
func (o *outbox) flush() bool {
	if o.path == heldToReturn {
		return false
	}
	o.hasFlushed = true
	o.buffered = 0
	o.endDoubt()
	return o.empty()
}

// close is for the handler's return, which sends the rest. It adds to e what
// could not be seen.
func (o *outbox) close(e *ending) {
	// gin's own writer may have been flushed without our seeing it.
	mayHaveLeft := o.path == throughGin && !o.hasFlushed && o.holdsTokens
	o.endDoubt()
	o.empty()
	switch {
	case mayHaveLeft || (o.lostTrack && o.path == throughGin):
		e.untimed = true
		e.note = noteBypassed
	case o.lostTrack:
		e.untimed = true
		e.note = noteUnflushed
	case o.heldLong && o.path == heldToReturn:
		e.note = noteTimeoutHandler
	case o.heldLong:
		e.note = noteHeld
	}
}

func (o *outbox) endDoubt() {
	if !o.doubtSince.IsZero() && time.Since(o.doubtSince) > harmlessDoubt {
		o.lostTrack = true
	}
	o.doubtSince = time.Time{}
}

// empty records that all has been sent, and reports whether it held tokens.
func (o *outbox) empty() bool {
	if !o.heldSince.IsZero() && time.Since(o.heldSince) > longHold {
		o.heldLong = true
	}
	hadTokens := o.holdsTokens
	o.heldSince = time.Time{}
	o.holdsTokens = false
	o.holdsReply = false
	o.hasSent = true
	return hadTokens
}
