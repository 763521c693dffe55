package profile

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// maxNames bounds the names that a tickParser keeps for reuse.
const maxNames = 2048

// A tickParser reads the lines that Tick.appendLine writes, several times as
// fast as encoding/json, which gets any line in another form.
type tickParser struct {
	rest  []byte
	bad   bool
	names map[string]string
}

func (p *tickParser) parse(line []byte) *Tick {
	if p.rest, p.bad = line, false; len(line) > maxTick || !p.skip(`{"tick":{"t":`) {
		return nil
	}
	t := &Tick{T: p.integer(), Took: p.field(`,"took":`), Paced: p.skip(`,"paced":true`)}
	if p.skip(`,"source":`) {
		t.Source = p.name()
	}
	t.Overlap = p.field(`,"overlap":`)
	if p.skip(`,"values":{`) {
		t.Values = make(Values, 0, min(bytes.Count(p.rest, []byte(":")), 64))
		for more := true; more && !p.bad; more = p.skip(",") {
			name := p.name()
			p.need(":")
			t.Values = append(t.Values, Value{name, p.number()})
		}
		p.need("}")
	}
	if p.skip(`,"groups":[`) {
		for more := true; more && !p.bad; more = p.skip(",") {
			p.need(`{"group":`)
			t.Groups = append(t.Groups, Activity{
				Group: p.name(), Begun: p.field(`,"begun":`), Tokens: p.field(`,"tokens":`), Wall: p.field(`,"wall":`), Busy: p.field(`,"busy":`),
				Overlap: p.field(`,"overlap":`), Open: p.field(`,"open":`), Since: p.field(`,"since":`), Until: p.field(`,"until":`),
			})
			p.need("}")
		}
		p.need("]")
	}
	if p.bad || string(p.rest) != "}}" {
		return nil
	}
	return t
}

func (p *tickParser) skip(s string) bool {
	if len(p.rest) < len(s) || string(p.rest[:len(s)]) != s {
		return false
	}
	p.rest = p.rest[len(s):]
	return true
}

func (p *tickParser) need(s string) { p.bad = !p.skip(s) || p.bad }

func (p *tickParser) field(key string) int64 {
	if !p.skip(key) {
		return 0
	}
	return p.integer()
}

func (p *tickParser) integer() (n int64) {
	i := 0
	for ; i < len(p.rest) && p.rest[i]-'0' < 10; i++ {
		n = n*10 + int64(p.rest[i]-'0')
	}
	p.bad = p.bad || i == 0 || i > 18 || (i > 1 && p.rest[0] == '0')
	p.rest = p.rest[i:]
	return n
}

// number leaves a fraction, or a sign, to encoding/json's own check and to strconv.
func (p *tickParser) number() float64 {
	start, bad := p.rest, p.bad
	if n := p.integer(); !p.bad && len(p.rest) > 0 && (p.rest[0] == ',' || p.rest[0] == '}') {
		return float64(n)
	}
	raw := start[:max(bytes.IndexAny(start, ",}"), 0)]
	v, err := strconv.ParseFloat(string(raw), 64)
	p.rest, p.bad = start[len(raw):], bad || err != nil || !json.Valid(raw)
	return v
}

func (p *tickParser) name() string {
	p.need(`"`)
	end := bytes.IndexByte(p.rest, '"')
	if end < 0 {
		p.bad = true
		return ""
	}
	raw := p.rest[:end]
	p.rest = p.rest[end+1:]
	if name, ok := p.names[string(raw)]; ok {
		return name
	}
	name := string(raw)
	if bytes.ContainsFunc(raw, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		p.bad = true
	} else if len(p.names) < maxNames && len(name) <= 256 {
		if p.names == nil {
			p.names = map[string]string{}
		}
		p.names[name] = name
	}
	return name
}
