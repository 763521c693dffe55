package summary

import "testing"

func example() *Summary {
	s := &Summary{Heading: NewItem("run", "", "1. a\x1b"), Notes: []string{"- see @x at 14:01"}}
	s.Add(Table{})
	s.Add(Table{
		Header: []string{"group", "tokens", "wall"},
		Rows:   [][]string{{"a_b", "-", "1 s"}, {"*long*", "-", "-"}},
	})
	return s
}

func TestText(t *testing.T) {
	const want = `run
  1. a\x1b

group   wall
a_b     1 s
*long*  -

note: - see @x at 14:01`
	if got := example().String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMarkdown(t *testing.T) {
	const want = `### run

1\. a\\x1b

| group | wall |
|---|---|
| a_b | 1 s |
| \*long\* | - |

Notes:

- \- see @&#8288;x at 14:01
`
	if got := example().Markdown(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
