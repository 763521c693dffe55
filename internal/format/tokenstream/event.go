package tokenstream

import (
	"bytes"
	"slices"
)

// An event is what one JSON value said, in terms that no longer depend on the
// dialect. Its names point into the scanner's memory, and last only until the
// next event.
type event struct {
	deltas []delta
	// current is the delta that is being read. In a dialect without choices it is
	// the only one, and the dialect's adjust function can change it.
	current delta

	kind, item []byte
	id, model  []byte
	figures    figures

	last           bool // nothing can follow
	lastOfChoice   bool // nothing can follow once every choice has finished
	hidesReasoning bool // the model reasons here, and may not show it
	ranTool        bool // the server ran a tool here
	isProgress     bool // it reports on the prefill

	failed               bool
	errorType, errorCode []byte
}

// A textKind is what a token is part of.
type textKind uint8

const (
	answer textKind = iota
	reasoning
	summary
	tool
	numKinds
)

// A delta is what one event adds to one choice.
type delta struct {
	// present means that the event said something of this choice.
	present bool
	index   int

	texts [numKinds]text
	// sources are the paths that the texts came from.
	sources [numKinds]*node
	// inCall means that it is part of a tool call, even one with no text.
	inCall bool
	// calls counts the tool calls that begin here.
	calls int

	// part is text whose kind is not settled until its part has ended.
	part     text
	partKind textKind

	// hasMessage means that it holds the choice's whole reply.
	hasMessage bool
	// opens means that it begins the reply or a block, and so may well have no text.
	opens    bool
	finishes bool
	reason   []byte
	// count is the engine's count for this choice alone, or 0.
	count int
}

// read fills the event from the values that the scanner found.
func (e *event) read(found *values, d *dialect) {
	*e = event{deltas: e.deltas[:0]}
	for i := range found.list {
		v := &found.list[i]
		f := d.fieldAt[v.at.number]
		switch {
		case f == unused || f == marker || v.shape == arrayShape:
		case f.isFigure():
			e.figures.set(f, v)
		case f == choiceObject:
			e.endDelta()
		case f < eventType:
			e.current.set(f, v, found.nameOf(v))
		default:
			e.set(f, v, found.nameOf(v))
		}
	}
	if d.adjust != nil {
		d.adjust(e)
	}
	e.endDelta()
	if string(e.kind) == "error" {
		e.failed = true
	}
	if e.isProgress {
		e.figures.forget(outputTokens, decodeMillis)
	}
}

// set takes a field that belongs to the whole reply.
func (e *event) set(f field, v *value, name []byte) {
	switch f {
	case eventType:
		e.kind = name
	case itemType:
		e.item = name
	case replyID:
		e.id = name
	case modelName:
		e.model = name
	case lastEvent:
		e.last = v.filled || v.shape == stringShape
	case hiddenReasoning:
		e.hidesReasoning = true
	case toolResult:
		e.ranTool = true
	case promptProgress:
		e.isProgress = true
	case errorValue:
		e.failed = e.failed || v.filled
	case errorType:
		e.errorType = firstName(e.errorType, name)
	case errorCode:
		e.errorCode = name
	default:
	}
}

func firstName(a, b []byte) []byte {
	if len(a) > 0 {
		return a
	}
	return b
}

// endsReply reports whether the event is the last, of the reply or of a choice.
func (e *event) endsReply() bool {
	return e.last || slices.ContainsFunc(e.deltas, func(d delta) bool { return d.finishes })
}

func (e *event) endDelta() {
	d := &e.current
	if d.count > 0 {
		e.figures.put(outputTokens, float64(d.count))
	}
	if d.present {
		e.deltas = append(e.deltas, *d)
	}
	*d = delta{}
}

// set takes a field that belongs to one choice.
func (d *delta) set(f field, v *value, name []byte) {
	d.present = true
	switch f {
	case choiceIndex:
		d.index = wholeNumber(v.number)
	case messageObject:
		d.hasMessage = v.filled
	case choiceTokens:
		d.count = wholeNumber(v.number)
	case answerText:
		d.addString(answer, v)
	case reasoningText:
		d.addString(reasoning, v)
	case summaryText:
		d.addString(summary, v)
	case toolObject:
		d.inCall = d.inCall || v.filled
	case toolName:
		d.texts[tool].join(v.text)
		if v.filled {
			d.calls++
		}
	case toolArguments:
		d.texts[tool].join(v.text)
	case partText:
		d.addToPart(v)
	case partType:
		if bytes.Contains(name, []byte("thinking")) || bytes.Contains(name, []byte("reasoning")) {
			d.partKind = reasoning
		}
	case partIsSummary:
		if v.filled {
			d.partKind = summary
		}
	case partObject:
		d.endPart()
	case role:
		d.opens = true
	case finishReason:
		d.finishes = v.filled
		d.reason = name
	default:
	}
}

// addString adds text of one kind. Some servers send the same text under two
// keys, so only the first key that has any counts.
func (d *delta) addString(kind textKind, v *value) {
	if v.shape != stringShape || !v.filled {
		return
	}
	if d.sources[kind] == nil {
		d.sources[kind] = v.at
	}
	if d.sources[kind] == v.at {
		d.texts[kind].join(v.text)
	}
}

// addToPart takes a string as the part's text. An object at the same path is
// one of a list of parts, which has just ended.
func (d *delta) addToPart(v *value) {
	if v.shape == objectShape {
		d.endPart()
		return
	}
	d.part.join(v.text)
}

func (d *delta) endPart() {
	if d.sources[d.partKind] == nil {
		d.texts[d.partKind].join(d.part)
	}
	d.part = text{}
	d.partKind = answer
}

// dropText is for a delta whose text has been streamed before.
func (d *delta) dropText() {
	d.texts = [numKinds]text{}
	d.inCall = false
	d.calls = 0
}

// moveAnswerTo says that the text which was read as the answer is of another kind.
func (d *delta) moveAnswerTo(kind textKind) {
	d.texts[kind] = d.texts[answer]
	d.texts[answer] = text{}
}

// kind returns what the delta's tokens are part of, and whether it shows any. An
// answer wins over the other kinds. Tokens that show no text go with tool calls,
// as neither answer nor reasoning.
func (d *delta) kind() (textKind, bool) {
	switch {
	case d.texts[answer].bytes > 0:
		return answer, true
	case d.texts[tool].bytes > 0 || d.inCall:
		return tool, true
	case d.texts[summary].bytes > 0:
		return summary, true
	case d.texts[reasoning].bytes > 0:
		return reasoning, true
	default:
		return tool, false
	}
}

// allText returns the measure of the delta's text, of all kinds.
func (d *delta) allText() text {
	all := d.texts[answer]
	all.join(d.texts[tool])
	if d.texts[summary].bytes > 0 {
		// OpenRouter repeats a summary as plain reasoning.
		all.join(d.texts[summary])
	} else {
		all.join(d.texts[reasoning])
	}
	return all
}
