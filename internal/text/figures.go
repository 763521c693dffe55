package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Absent stands for a figure that was not measured.
const Absent = "-"

// Or formats *v, or gives Absent if v is nil.
func Or[T any](v *T, format func(T) string) string {
	if v == nil {
		return Absent
	}
	return format(*v)
}

// Number writes v with three significant digits, or all that precede the point.
func Number(v float64) string {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Sprint(v)
	}
	const mostDecimals = 6
	magnitude := int(math.Floor(math.Log10(math.Abs(v))))
	decimals := min(max(2-magnitude, 0), mostDecimals)
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Whole writes an integer.
func Whole(n int64) string { return strconv.FormatInt(n, 10) }

// Exact writes v in full, with no exponent.
func Exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Cores writes a number of cores or threads, to two decimals at most.
func Cores(v float64) string { return Exact(math.Round(v*100) / 100) }

// Percent writes a share as a whole percentage.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

// Bytes writes a size in binary units.
func Bytes[N int64 | float64](n N) string {
	v := float64(n)
	if math.Abs(v) < 1024 {
		return fmt.Sprintf("%.0f B", v)
	}
	for _, unit := range []string{"KiB", "MiB", "GiB"} {
		v /= 1024
		if math.Abs(v) < 1024 {
			return Number(v) + " " + unit
		}
	}
	return Number(v/1024) + " TiB"
}

// Seconds writes a duration in the unit that suits it.
func Seconds(s float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch {
	case s == 0:
		return "0 s"
	case s < 1e-3:
		return Number(s*1e6) + " µs"
	case s < 1:
		return Number(s*1e3) + " ms"
	case s < 10*minute:
		return Number(s) + " s"
	case s < 2*hour:
		return Number(s/minute) + " min"
	case s < 2*day:
		return Number(s/hour) + " h"
	}
	return Number(s/day) + " days"
}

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
