package profile

import (
	"bytes"
	"encoding/json"
	"strconv"
)

const (
	// maxNames bounds the names that a tickParser keeps for reuse.
	maxNames = 2048
	// maxDigits is the most that always fit in an int64.
	maxDigits = 18
)

// A tickParser reads the lines that Tick.appendLine writes. It takes only that exact
// form, and leaves any other line to encoding/json.
//
// It is a second decoder for one reason: ticks are nearly all of a recording, and
// without it a replay takes over twice as long. BenchmarkReadTick compares the two.
type tickParser struct {
	rest   []byte // what is left of the line
	failed bool
	// names holds the names seen so far, so that a tick does not allocate them anew.
	names map[string]string
}

// parse returns nil if line is not a tick in the writer's own form.
func (p *tickParser) parse(line []byte) *Tick {
	p.rest = line
	p.failed = false
	if len(line) > maxTick || !p.accept(`{"tick":{"t":`) {
		return nil
	}
	t := &Tick{}
	t.T = p.integer()
	t.Took = p.field(`,"took":`)
	t.Paced = p.accept(`,"paced":true`)
	if p.accept(`,"source":`) {
		t.Source = p.name()
	}
	t.Overlap = p.field(`,"overlap":`)
	if p.accept(`,"values":{`) {
		t.Values = p.values()
	}
	if p.accept(`,"groups":[`) {
		t.Groups = p.groups()
	}
	if p.failed || string(p.rest) != "}}" {
		return nil
	}
	return t
}

func (p *tickParser) values() Values {
	values := make(Values, 0, valuesRoom(p.rest))
	for more := true; more && !p.failed; more = p.accept(",") {
		name := p.name()
		p.expect(":")
		values = append(values, Value{name, p.number()})
	}
	p.expect("}")
	return values
}

func (p *tickParser) groups() (groups []Activity) {
	for more := true; more && !p.failed; more = p.accept(",") {
		var a Activity
		p.expect(`{"group":`)
		a.Group = p.name()
		a.Begun = p.field(`,"begun":`)
		a.Tokens = p.field(`,"tokens":`)
		a.Wall = p.field(`,"wall":`)
		a.Busy = p.field(`,"busy":`)
		a.Overlap = p.field(`,"overlap":`)
		a.Open = p.field(`,"open":`)
		a.Since = p.field(`,"since":`)
		a.Until = p.field(`,"until":`)
		p.expect("}")
		groups = append(groups, a)
	}
	p.expect("]")
	return groups
}

// accept reports whether the text s comes next, and moves past it if so.
func (p *tickParser) accept(s string) bool {
	if len(p.rest) < len(s) || string(p.rest[:len(s)]) != s {
		return false
	}
	p.rest = p.rest[len(s):]
	return true
}

func (p *tickParser) expect(s string) {
	if !p.accept(s) {
		p.failed = true
	}
}

// field reads a whole number that the writer leaves out, with its key, when it is 0.
func (p *tickParser) field(key string) int64 {
	if !p.accept(key) {
		return 0
	}
	return p.integer()
}

func (p *tickParser) integer() int64 {
	n, length := leadingInteger(p.rest)
	if length == 0 {
		p.failed = true
	}
	p.rest = p.rest[length:]
	return n
}

// leadingInteger reads the digits that b begins with. length is 0 if there are none,
// too many, or a leading zero, which JSON forbids.
func leadingInteger(b []byte) (n int64, length int) {
	for length < len(b) && '0' <= b[length] && b[length] <= '9' {
		n = n*10 + int64(b[length]-'0')
		length++
	}
	if length > maxDigits || (length > 1 && b[0] == '0') {
		return 0, 0
	}
	return n, length
}

// number reads a reading's value. Most are whole numbers, which need no strconv.
func (p *tickParser) number() float64 {
	n, length := leadingInteger(p.rest)
	if length > 0 && length < len(p.rest) && (p.rest[length] == ',' || p.rest[length] == '}') {
		p.rest = p.rest[length:]
		return float64(n)
	}
	raw := p.rest[:max(bytes.IndexAny(p.rest, ",}"), 0)]
	p.rest = p.rest[len(raw):]
	v, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || !json.Valid(raw) { // strconv also takes forms such as NaN.
		p.failed = true
	}
	return v
}

// name reads a string of printable ASCII with no escapes.
func (p *tickParser) name() string {
	p.expect(`"`)
	raw, rest, closed := bytes.Cut(p.rest, []byte(`"`))
	if !closed {
		p.failed = true
		return ""
	}
	p.rest = rest
	if name, seen := p.names[string(raw)]; seen {
		return name
	}
	name := string(raw)
	if !isPlain(name) {
		p.failed = true
		return ""
	}
	if p.names == nil {
		p.names = map[string]string{}
	}
	if len(p.names) < maxNames && len(name) <= maxName {
		p.names[name] = name
	}
	return name
}
