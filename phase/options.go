package phase

// An Option describes a span. It is a plain value, so that passing one
// allocates nothing.
type Option struct {
	kind  optionKind
	n     int
	name  string
	value any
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

func read(name string, opts []Option) (group string, tokens int64, hasMeta bool) {
	for i := range opts {
		if o := &opts[i]; o.kind == groupOption && o.name != "" {
			name = o.name
		} else if o.kind == tokensOption {
			tokens = int64(max(o.n, 0))
		} else if o.kind == metaOption {
			hasMeta = true
		}
	}
	return name, tokens, hasMeta
}
