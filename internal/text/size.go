package text

import (
	"fmt"
	"strconv"
	"strings"
)

// sizePrefixes are in capitals, and lack the B that may follow them.
var sizePrefixes = map[string]float64{
	"":  1,
	"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
	"KI": 1 << 10, "MI": 1 << 20, "GI": 1 << 30, "TI": 1 << 40,
}

// ParseSize reads a positive amount such as 512, 1e6, 4k, 1.5 GB or 64MiB. A
// prefix counts in thousands, or in 1024s with an i.
func ParseSize(s string) (int64, error) {
	upper := strings.ToUpper(strings.TrimSpace(s))
	number := strings.TrimRight(upper, "KMGTIB")
	prefix := strings.TrimSuffix(upper[len(number):], "B")

	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	// An unknown prefix scales by 0, and NaN is in no range.
	size := value * sizePrefixes[prefix]
	inRange := size >= 1 && size < 1e18
	if err != nil || !inRange {
		return 0, fmt.Errorf("%.40q is not a size such as 64MiB or 2GB", s)
	}
	return int64(size), nil
}
