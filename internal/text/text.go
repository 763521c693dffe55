// Package text makes users' strings safe to store and print, and words
// figures for people.
package text

import (
	"bytes"
	"fmt"
	"math"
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

// Printable escapes whatever a terminal might obey.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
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

// Number writes v with three significant digits, or all that precede the point.
func Number(v float64) string {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Sprint(v)
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(v))))
	return strconv.FormatFloat(v, 'f', min(max(decimals, 0), 6), 64)
}

// Cores writes a number of cores or threads, to two decimals at most.
func Cores(v float64) string {
	return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64)
}

// Bytes writes a size in binary units.
func Bytes[N int64 | float64](n N) string {
	v := float64(n)
	if math.Abs(v) < 1024 {
		return fmt.Sprintf("%.0f B", v)
	}
	for _, unit := range []string{"KiB", "MiB", "GiB"} {
		if v /= 1024; math.Abs(v) < 1024 {
			return Number(v) + " " + unit
		}
	}
	return Number(v/1024) + " TiB"
}

// Seconds writes a duration in the unit that suits it.
func Seconds(s float64) string {
	switch {
	case s == 0:
		return "0 s"
	case s < 1e-3:
		return Number(s*1e6) + " µs"
	case s < 1:
		return Number(s*1e3) + " ms"
	case s < 600:
		return Number(s) + " s"
	case s < 2*3600:
		return Number(s/60) + " min"
	case s < 48*3600:
		return Number(s/3600) + " h"
	}
	return Number(s/86400) + " days"
}

// Percent writes a share as a whole percentage.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

// Count writes n with its noun, which takes an s unless n is 1.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the first few names, and counts the rest.
func List(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Absent stands for a figure that was not measured.
const Absent = "-"

// Or formats *v, or gives Absent.
func Or[T any](v *T, format func(T) string) string {
	if v == nil {
		return Absent
	}
	return format(*v)
}

// Whole writes an integer.
func Whole(n int64) string { return strconv.FormatInt(n, 10) }

// Cell keeps a spreadsheet from taking s for a formula, and a terminal from obeying it.
func Cell(s string) string {
	s = Printable(s)
	if _, err := strconv.ParseFloat(s, 64); err != nil && strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		return "'" + s
	}
	return s
}

// Exact writes v in full, with no exponent.
func Exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// SafeJSON escapes the control characters that encoding/json lets through.
func SafeJSON(data []byte) []byte {
	if bytes.IndexByte(data, 0x7f) >= 0 {
		data = bytes.ReplaceAll(data, []byte{0x7f}, []byte(`\u007f`))
	}
	var out []byte
	for { // in UTF-8 the others are 0xc2 and then their own value
		i := bytes.IndexByte(data, 0xc2)
		switch {
		case i < 0 && out == nil:
			return data
		case i < 0 || i+1 == len(data):
			return append(out, data...)
		case data[i+1] <= 0x9f:
			out = fmt.Appendf(append(out, data[:i]...), `\u%04x`, data[i+1])
		default:
			out = append(out, data[:i+2]...)
		}
		data = data[i+2:]
	}
}
