// Package text makes strings safe to store and print, and words figures for people.
//
// Names, errors and labels come from users, and end up in terminals,
// spreadsheets and JSON. The functions in this file keep them from being taken
// for anything but text there. Every layer may import this package, and it
// imports no other part of scope.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Clip returns a valid UTF-8 copy of s of at most about limit bytes. Being a
// copy, it keeps no larger string alive.
func Clip(s string, limit int) string {
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.Clone(strings.ToValidUTF8(s, "\uFFFD"))
}

// Printable escapes whatever a terminal might obey, in the way that Go source does.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Cell keeps a spreadsheet from taking s for a formula, and a terminal from obeying it.
func Cell(s string) string {
	s = Printable(s)
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		// A negative number begins like a formula, but must stay a number.
		return s
	}
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}

// jsonControls replaces DEL and the C1 control characters by their JSON escapes.
var jsonControls = func() *strings.Replacer {
	var pairs []string
	for r := rune(0x7f); r <= 0x9f; r++ {
		pairs = append(pairs, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	return strings.NewReplacer(pairs...)
}()

// SafeJSON escapes the control characters that encoding/json lets through, so
// that the JSON can be printed on a terminal.
func SafeJSON(data []byte) []byte {
	return []byte(jsonControls.Replace(string(data)))
}
