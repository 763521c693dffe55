package phase

// An Option describes a span. It is a plain value, so that passing one
// allocates nothing.
type Option struct {
	kind  optionKind
	n     int    // of Tokens
	name  string // of a Group, or the key of a Meta
	value any    // of a Meta
}

type optionKind uint8

const (
	groupOption optionKind = iota + 1
	tokensOption
	metaOption
)

// Group puts the span in the named group.
func Group(name string) Option { return Option{kind: groupOption, name: name} }

// Tokens gives the span n tokens, which count when it ends.
func Tokens(n int) Option { return Option{kind: tokensOption, n: n} }

// Meta attaches a value to the span.
func Meta(key string, value any) Option { return Option{kind: metaOption, name: key, value: value} }

// A description is what a span's name and options come to.
type description struct {
	name    string
	group   string
	tokens  int64
	hasMeta bool
}

// describe reads a span's options. Where two are of one kind, the last wins.
func describe(name string, opts []Option) description {
	d := description{name: name, group: name}
	for i := range opts {
		switch o := &opts[i]; o.kind {
		case groupOption:
			if o.name != "" {
				d.group = o.name
			}
		case tokensOption:
			d.tokens = int64(max(o.n, 0))
		case metaOption:
			d.hasMeta = true
		}
	}
	return d
}
