package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseSize reads a positive amount such as 512, 1e6, 4k, 1.5 GB or 64MiB. A
// prefix counts in thousands, or in 1024s with an i.
func ParseSize(s string) (int64, error) {
	upper := strings.ToUpper(strings.TrimSpace(s))
	number := strings.TrimRight(upper, "KMGTIB")
	unit, scale := strings.TrimSuffix(upper[len(number):], "B"), 1.0
	prefix, binary := strings.CutSuffix(unit, "I")
	if i := strings.Index("KMGT", prefix); len(prefix) == 1 && i >= 0 {
		scale = math.Pow(map[bool]float64{false: 1000, true: 1024}[binary], float64(i+1))
	} else if unit != "" {
		scale = 0
	}
	v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if v *= scale; err != nil || !(v >= 1 && v < 1e18) {
		return 0, fmt.Errorf("%.40q is not a size such as 64MiB or 2GB", s)
	}
	return int64(v), nil
}
