package summary

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/scope/scope/internal/text"
)

// Markdown lays s out for a pull request.
func (s *Summary) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n", escapeLine(s.Heading.Head))
	writeParagraphs(&b, s.Heading.Lines)
	writeItems(&b, slices.Concat(s.Verdicts, s.Findings, s.Stalls))
	for _, t := range s.Tables {
		writeParagraphs(&b, t.Before)
		writeRows(&b, t)
		writeParagraphs(&b, t.After)
	}
	if len(s.Notes) > 0 {
		b.WriteString("Notes:\n\n")
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&b, "- %s\n", escapeLine(note))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func writeParagraphs(b *strings.Builder, lines []string) {
	for _, line := range lines {
		fmt.Fprintf(b, "%s\n\n", escapeLine(line))
	}
}

func writeItems(b *strings.Builder, items []Item) {
	if len(items) == 0 {
		return
	}
	for _, item := range items {
		fmt.Fprintf(b, "- **%s**\n", escapeLine(item.Head))
		for _, line := range item.Lines {
			fmt.Fprintf(b, "  - %s\n", escapeLine(line))
		}
	}
	b.WriteString("\n")
}

func writeRows(b *strings.Builder, t Table) {
	if len(t.Rows) == 0 {
		return
	}
	writeRow(b, t.Header)
	b.WriteString(strings.Repeat("|---", len(t.Header)) + "|\n")
	for _, row := range t.Rows {
		writeRow(b, row)
	}
	b.WriteString("\n")
}

func writeRow(b *strings.Builder, cells []string) {
	for _, cell := range cells {
		fmt.Fprintf(b, "| %s ", escapeInline(strings.TrimSpace(cell)))
	}
	b.WriteString("|\n")
}

// escapeInline escapes what Markdown obeys within a line.
func escapeInline(s string) string {
	// GitHub and GitLab turn bare addresses, @names and #numbers into links, even
	// when they are escaped. A word joiner, which has no width, breaks them up.
	const joiner = "&#8288;"

	var b strings.Builder
	runes := []rune(text.Printable(s))
	for i, r := range runes {
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '_' && inWord(runes, i-1) && inWord(runes, i+1):
			// An underscore inside a word is never emphasis.
			b.WriteRune(r)
		case strings.ContainsRune("\\`*_[]>|~&#$!", r):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
		if couldStartLink(runes, i) {
			b.WriteString(joiner)
		}
	}
	return b.String()
}

func inWord(runes []rune, i int) bool {
	if i < 0 || i >= len(runes) {
		return false
	}
	return unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i])
}

// couldStartLink reports whether runes[i] ends "@", "#", "scheme:" or "www".
func couldStartLink(runes []rune, i int) bool {
	switch runes[i] {
	case '@', '#':
		return true
	case ':':
		if i == 0 || i+1 == len(runes) {
			return false
		}
		// A time of day is left whole, so that it can be searched for and pasted.
		betweenDigits := unicode.IsDigit(runes[i-1]) && unicode.IsDigit(runes[i+1])
		return runes[i+1] != ' ' && !betweenDigits
	}
	return i >= 2 && strings.EqualFold(string(runes[i-2:i+1]), "www")
}

// numberedItem matches the start of an item in a numbered list, such as "1. ".
var numberedItem = regexp.MustCompile(`^(\d+)([.)](?: |$))`)

// escapeLine is escapeInline for a whole line, whose start could also begin a
// list or underline a heading.
func escapeLine(s string) string {
	s = escapeInline(strings.TrimSpace(s))
	if strings.IndexAny(s, "-+=") == 0 {
		return `\` + s
	}
	return numberedItem.ReplaceAllString(s, `$1\$2`)
}
