package summary

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/scope/scope/internal/text"
)

// Markdown lays s out for a pull request.
func (s *Summary) Markdown() string {
	var b strings.Builder
	paragraphs := func(lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&b, "%s\n\n", literal(line))
		}
	}
	fmt.Fprintf(&b, "### %s\n\n", literal(s.Heading.Head))
	paragraphs(s.Heading.Lines)
	if items := slices.Concat(s.Verdicts, s.Findings, s.Stalls); len(items) > 0 {
		for _, item := range items {
			fmt.Fprintf(&b, "- **%s**\n", literal(item.Head))
			for _, line := range item.Lines {
				fmt.Fprintf(&b, "  - %s\n", literal(line))
			}
		}
		b.WriteString("\n")
	}
	for _, t := range s.Tables {
		paragraphs(t.Before)
		t.markdown(&b)
		paragraphs(t.After)
	}
	if len(s.Notes) > 0 {
		b.WriteString("Notes:\n\n")
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&b, "- %s\n", literal(note))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func (t *Table) markdown(b *strings.Builder) {
	if len(t.Rows) == 0 {
		return
	}
	for i, row := range append([][]string{t.Header}, t.Rows...) {
		for _, cell := range row {
			b.WriteString("| " + inline(strings.TrimSpace(cell)) + " ")
		}
		if b.WriteString("|\n"); i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	b.WriteString("\n")
}

// inline escapes what Markdown obeys within a line. A forge also turns bare
// addresses, @names and #numbers into links, whatever is escaped: a joiner of no
// width stops that.
func inline(s string) string {
	const joiner = "&#8288;"
	var b strings.Builder
	runes := []rune(text.Printable(s))
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		switch {
		case r == '<':
			b.WriteString("&lt;")
			continue
		case r == '_' && word(i-1) && word(i+1): // never emphasis
		case strings.ContainsRune("\\`*_[]>|~&#$!", r):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		if r == '@' || r == '#' || (r == ':' && i+1 < len(runes) && runes[i+1] != ' ') ||
			(i >= 2 && strings.EqualFold(string(runes[i-2:i+1]), "www")) {
			b.WriteString(joiner)
		}
	}
	return b.String()
}

// literal is inline for the start of a line, where a list or a rule could begin.
func literal(s string) string {
	s = inline(strings.TrimSpace(s))
	digits := len(s) - len(strings.TrimLeft(s, "0123456789"))
	rest := s[digits:] + " "
	if (digits == 0 && strings.ContainsAny(rest[:1], "-+=")) || (digits > 0 && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") "))) {
		return s[:digits] + `\` + s[digits:]
	}
	return s
}
