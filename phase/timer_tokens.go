package phase

import (
	"cmp"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
)

// mostTokens bounds any one count, so that a wild one cannot overflow the sums.
const mostTokens = 1 << 30

// Token records that one token arrived.
func (t *Timer) Token() {
	if t == nil {
		return
	}
	now := t.clock.now()
	t.mu.Lock()
	added := t.state == running && t.id == "" && t.stream.addSingle(now)
	if added {
		t.byProgram = true
		t.publish()
	}
	t.mu.Unlock()
	if !added {
		t.add(now, 1, true)
	}
}

// Add records that n answer tokens arrived together.
func (t *Timer) Add(n int) {
	switch {
	case n == 1:
		t.Token()
	case t != nil && n > 0:
		t.add(t.clock.now(), int64(n), true)
	}
}

// Reasoning is Add for tokens that are not part of the answer.
func (t *Timer) Reasoning(n int) {
	if t != nil && n > 0 {
		t.add(t.clock.now(), int64(n), false)
	}
}

// add records tokens that the program counted itself.
func (t *Timer) add(at, n int64, answer bool) {
	c := chunk{at: at, tokens: min(n, mostTokens), answer: answer}
	if !answer {
		c.reasoning = c.tokens
	}
	if !t.lockRunning() {
		return
	}
	t.byProgram = true
	t.take(&c)
	if t.id != "" {
		t.forwardTokens(&c)
	}
	t.mu.Unlock()
}

// chunkAt records a chunk that a reader of the response found.
func (t *Timer) chunkAt(at int64, from reply.Chunk) {
	if from.Tokens() <= 0 {
		return
	}
	c := chunk{
		at:        at,
		choice:    from.Choice,
		tokens:    int64(min(from.Tokens(), mostTokens)),
		reasoning: int64(min(max(from.Reasoning, 0), from.Tokens(), mostTokens)),
		bytes:     int64(max(from.Bytes, 0)),
		answer:    from.Answer > 0,
		counted:   from.Counted,
		unsized:   from.Unsized && !from.Counted,
	}
	if !t.lockRunning() {
		return
	}
	t.take(&c)
	if t.id != "" {
		t.forwardChunk(from, at)
	}
	t.mu.Unlock()
}

// lockRunning confirms a tentative timer and takes its lock. If the request has
// ended, it returns false and the lock is not held.
func (t *Timer) lockRunning() bool {
	t.mu.Lock()
	if t.state == tentative {
		t.mu.Unlock()
		t.confirm()
		t.mu.Lock()
	}
	if t.state != running {
		t.mu.Unlock()
		return false
	}
	return true
}

// take adds a chunk to the stream and to the run's live count. It needs mu.
func (t *Timer) take(c *chunk) {
	// Goroutines that share a timer can reach the lock out of order.
	c.at = max(c.at, t.record.Start, t.stream.last)
	stall, stalled := t.stream.add(c)
	t.publish()
	if stalled && t.account.live != nil && !t.facts.Untimed {
		t.r.requests.addStall(stall)
	}
}

// publish adds the tokens that the run's live count lacks. It needs mu.
func (t *Timer) publish() {
	a := &t.account
	if more := t.stream.total.tokens - a.published; more > 0 && a.live != nil {
		a.live.Add(more)
		a.published += more
	}
}

// Admit records that the request has left the queue. Only the first call counts.
func (t *Timer) Admit() {
	if t != nil {
		t.admitAt(t.clock.now())
	}
}

func (t *Timer) admitAt(at int64) {
	if !t.lockRunning() {
		return
	}
	defer t.mu.Unlock()
	if t.record.HasQueue {
		return
	}
	t.record.HasQueue = true
	t.record.Queue = max(at-t.record.Start, 0)
	t.tell(marker.Event{Event: marker.Admit})
}

// Usage gives the engine's own counts, which win over those of Token and Add.
// A count of zero or less leaves that figure as it was.
func (t *Timer) Usage(prompt, output int) {
	t.report(reply.Facts{Prompt: prompt, Output: output})
}

// Cached gives the part of the prompt that the engine did not compute. A negative
// count is ignored.
func (t *Timer) Cached(promptTokens int) {
	t.report(reply.Facts{Cached: promptTokens, HasCached: true})
}

// report takes what the engine has said. A zero field keeps its earlier value.
func (t *Timer) report(f reply.Facts) {
	if t == nil {
		return
	}
	f.ID = cleanValue(f.ID)
	f.ErrorKind = cleanKind(f.ErrorKind)
	if f.Prompt <= 0 && f.Output <= 0 {
		t.update(func() { mergeFacts(&t.facts, &f) })
		return
	}
	if !t.lockRunning() {
		return
	}
	defer t.mu.Unlock()
	mergeFacts(&t.facts, &f)
	if t.id != "" {
		t.tell(marker.Event{Event: marker.Usage, Prompt: t.facts.Prompt, Tokens: t.facts.Output})
	}
	if t.account.live != nil && int64(t.facts.Output) > t.account.published {
		t.r.requests.addLateTokens(t, int64(t.facts.Output))
	}
}

func mergeFacts(sum, more *reply.Facts) {
	count := func(later, earlier int) int { return cmp.Or(min(max(later, 0), mostTokens), earlier) }
	sum.ID = cmp.Or(more.ID, sum.ID)
	sum.Status = count(more.Status, sum.Status)
	sum.ErrorKind = cmp.Or(more.ErrorKind, sum.ErrorKind)
	sum.Prompt = count(more.Prompt, sum.Prompt)
	if more.HasCached && more.Cached >= 0 {
		sum.HasCached = true
		sum.Cached = count(more.Cached, 0)
	}
	sum.Output = count(more.Output, sum.Output)
	sum.Reasoning = count(more.Reasoning, sum.Reasoning)
	sum.Thinking = cmp.Or(more.Thinking, sum.Thinking)
	sum.Closing = count(more.Closing, sum.Closing)
	sum.DecodeTime = cmp.Or(max(more.DecodeTime, 0), sum.DecodeTime)
	sum.DecodeTokens = count(more.DecodeTokens, sum.DecodeTokens)
	sum.QueueTime = cmp.Or(max(more.QueueTime, 0), sum.QueueTime)
	if !more.EndedAt.IsZero() {
		sum.EndedAt = more.EndedAt
	}
	sum.Unrated = sum.Unrated || more.Unrated
	sum.Untimed = sum.Untimed || more.Untimed
	sum.Unread = sum.Unread || more.Unread
}
