package tokenstream

import "unicode/utf8"

// A text is the measure of a string, taken without keeping it. No tokenizer is
// at hand, so the measure is what lets us judge whether an engine's count can
// belong to the text that was streamed.
type text struct {
	bytes   int
	letters int // ASCII letters and white space
	symbols int // other ASCII
	wide    int // characters beyond ASCII
	words   int // runs of characters between white space
	inWord  bool
}

// add measures more of the string, as UTF-8.
func (t *text) add(p []byte) {
	t.bytes += len(p)
	for _, c := range p {
		switch {
		case c <= ' ':
			t.letters++
			t.inWord = false
			continue
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			t.letters++
		case c < utf8.RuneSelf:
			t.symbols++
		case utf8.RuneStart(c):
			t.wide++
		}
		if !t.inWord {
			t.words++
			t.inWord = true
		}
	}
}

// join adds the measure of a separate string.
func (t *text) join(other text) {
	t.bytes += other.bytes
	t.letters += other.letters
	t.symbols += other.symbols
	t.wide += other.wide
	t.words += other.words
}

const (
	// longestToken is the length of the longest word that is taken for one token.
	longestToken = 16
	// Prose has about four characters to a token, and seldom fewer than three
	// letters. Digits, punctuation and other scripts can take a token each.
	usualCharacters = 4
	fewestLetters   = 3
)

// amount estimates the tokens in one event's text, which must not be empty.
func (t text) amount() amount {
	if t.words <= 1 && t.letters == t.bytes && t.bytes <= longestToken {
		return exactly(1)
	}
	characters := t.letters + t.symbols + t.wide
	likely := max(1, float64(t.words), float64(characters)/usualCharacters)
	wideBytes := t.bytes - t.letters - t.symbols
	most := max(float64(t.words), float64(t.letters)/fewestLetters) + float64(t.symbols) + float64(wideBytes)/2
	return amount{least: 1, likely: likely, most: max(likely, most)}
}

// An amount is how many tokens some streamed text held, as far as that can be told.
type amount struct{ least, likely, most float64 }

func exactly(tokens int) amount {
	n := float64(tokens)
	return amount{least: n, likely: n, most: n}
}

// isSingleTokens reports whether nearly every event looked like one token.
func (a amount) isSingleTokens() bool { return a.likely <= a.least*1.1 && a.most <= a.least*1.5 }

func (a amount) plus(b amount) amount {
	return amount{least: a.least + b.least, likely: a.likely + b.likely, most: a.most + b.most}
}
