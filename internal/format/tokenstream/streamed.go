package tokenstream

// streamedText is what the stream has shown, over all choices.
type streamedText struct {
	amounts [numKinds]amount
	// calls counts the tool calls, and textless the events in which a count rose
	// with no text.
	calls, textless int
	// A blank is an event with neither text nor a count. After the first token, each
	// may be a token that is part of a character. Before it, text may be held back.
	earlyBlanks, blanks int
	// hidesReasoning means that a block of reasoning began, with text or without.
	hidesReasoning bool
	// head is what had been streamed when the first chunk was told, and visibleHead
	// the same for the first chunk that was not reasoning.
	head, visibleHead amount
	// mixesKinds means that reasoning and the answer came in one chunk.
	mixesKinds bool

	// A rate would count the time in which a tool ran, or the model reasoned
	// unseen, if that lay between two tokens.
	toolGap, reasoningGap gap
}

// A gap is a time in which the stream shows nothing of what the server does.
type gap uint8

const (
	noGap gap = iota
	gapAfterTokens
	gapBetweenTokens
)

func (g *gap) open() { *g = max(*g, gapAfterTokens) }

func (g *gap) close() {
	if *g == gapAfterTokens {
		*g = gapBetweenTokens
	}
}

// visible returns all that was streamed but the reasoning.
func (s *streamedText) visible() amount { return s.amounts[answer].plus(s.amounts[tool]) }

// thinking returns the reasoning that was streamed, whole or in summary.
func (s *streamedText) thinking() amount { return s.amounts[reasoning].plus(s.amounts[summary]) }

func (s *streamedText) all() amount { return s.visible().plus(s.thinking()) }

func (s *streamedText) add(d *delta, size size) {
	kind, hasText := d.kind()
	held := exactly(size.tokens)
	if hasText && !size.counted {
		held = d.allText().amount()
	}
	if !hasText {
		s.textless++
	}
	s.calls += d.calls
	s.amounts[kind] = s.amounts[kind].plus(held)

	s.toolGap.close()
	if kind == answer || kind == tool {
		s.reasoningGap.close()
	} else if s.visible().least > 0 {
		s.reasoningGap.open()
	}
}

// endChunk is called when the tokens so far have been told to the timer.
func (s *streamedText) endChunk() {
	if s.head.least == 0 {
		s.head = s.all()
	}
	if s.visibleHead.least == 0 {
		s.visibleHead = s.visible()
	}
}

func (s *streamedText) addBlank(d *delta) {
	switch {
	case d.finishes:
	case s.all().least > 0:
		s.blanks++
	case !d.opens:
		s.earlyBlanks++
	}
}

// noteGaps takes what an event says of work that the stream does not show.
func (s *streamedText) noteGaps(e *event) {
	s.hidesReasoning = s.hidesReasoning || e.hidesReasoning
	hasAnswered := s.visible().least > 0
	if e.hidesReasoning && hasAnswered {
		s.reasoningGap.open()
	}
	if e.ranTool && (hasAnswered || s.amounts[reasoning].least > 0) {
		s.toolGap.open()
	}
}
