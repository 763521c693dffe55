package tallies

import (
	"math"
	"math/bits"
)

// NumLevels is the number of levels of concurrency. There is one for each number
// of open requests up to 8, and then one for each doubling.
const NumLevels = 24

// Level returns the level of a time in which this many requests were open on average.
func Level(meanOpen float64) int {
	const exact = 8
	// The cap also keeps a damaged recording's infinite mean out of the conversion.
	const mostOpen = 1 << 18
	if math.IsNaN(meanOpen) {
		return 0
	}
	open := uint(min(max(math.Round(meanOpen), 1), mostOpen))
	if open <= exact {
		return int(open) - 1
	}
	// From 9 to 16 is one doubling above 8, and so on.
	doublings := bits.Len((open - 1) / exact)
	return exact - 1 + doublings
}
