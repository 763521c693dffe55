package tokenstream

// A runningCount follows a usage that comes with every event. While it can be
// trusted, its rise tells how many tokens an event holds.
type runningCount struct {
	trust trust
	// before is the usage as of the last event that held a delta and a count.
	before usage
	// begun means that there has been such an event.
	begun bool
}

type trust uint8

const (
	// untried means that no token has come yet.
	untried trust = iota
	// trusted means that the count has risen with every token.
	trusted
	// distrusted means that some text came without a rise. Most streams are like
	// that, since they give their usage only at the end.
	distrusted
)

// A size is the number of tokens in one delta.
type size struct {
	tokens int
	// counted means that the engine said so. Otherwise there may be more.
	counted bool
}

// sizeOf returns the number of tokens in a delta of the event that was just read.
func (r *Response) sizeOf(e *event, d *delta, c *choice) size {
	kind, hasText := d.kind()
	hasCount := e.figures.has(outputTokens) || e.figures.has(thoughtTokens)
	rise := 0
	if hasCount {
		rise = r.rise(e, d)
	}
	roseForChoice := c.takeCount(e, d)

	switch {
	case hasText && kind == summary:
		// A summary is not made of the tokens that the count covers.
		return size{tokens: 1}
	case len(r.choices) > 1:
		// Some servers count each choice apart, and some all together.
		if hasText || (roseForChoice && !d.finishes && !d.opens) {
			return size{tokens: 1}
		}
		return size{}
	case rise > 0 && r.running.trust != distrusted:
		r.running.trust = trusted
		return size{tokens: rise, counted: true}
	case hasText:
		r.running.trust = distrusted
		return size{tokens: 1}
	default:
		return size{}
	}
}

// rise returns how many tokens the event's count says that it holds.
func (r *Response) rise(e *event, d *delta) int {
	count := &r.running
	now := r.figures.usage()
	rise := now.output - count.before.output
	reasoned := now.reasoning - count.before.reasoning
	isFirstCount := !count.begun
	count.before = now
	count.begun = true

	kind, hasText := d.kind()
	isEnd := d.finishes || e.last
	switch {
	case !hasText && isFirstCount && d.opens:
		// The event that opens a stream can hold a placeholder.
		return 0
	case !hasText && isEnd && count.trust == untried:
		// This is the usage of a reply that streamed nothing.
		return 0
	case !hasText && !isEnd, hasText && kind == reasoning:
		return rise
	case reasoned > 0 && reasoned <= rise && (now.reasoningAdded || r.seen.amounts[reasoning].least == 0):
		// Reasoning that was not streamed is counted late, and is not in this event.
		return rise - reasoned
	default:
		return rise
	}
}

// takeCount keeps a count that came with this choice alone, and reports whether
// it is higher than the one before.
func (c *choice) takeCount(e *event, d *delta) (rose bool) {
	count := d.count
	if len(e.deltas) == 1 {
		count = e.figures.count(outputTokens)
	}
	rose = count > c.count
	c.count = max(c.count, count)
	return rose
}
