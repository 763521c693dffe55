package bandwidth

import (
	"errors"
	"unsafe"
)

// These are the loops that are timed. BenchmarkAgainstC sets them beside the
// same loops in C.

// A line is the 64 bytes in which memory is moved.
type line [8]uint64

func lines(b []byte) []line { return unsafe.Slice((*line)(unsafe.Pointer(&b[0])), len(b)/64) }

// read takes one word from each half of each line. That is as many loads as a
// loop with 256-bit vectors makes, which Go cannot write.
func read(b []byte) error {
	var sum uint64
	all := lines(b)
	for i := range all {
		sum += all[i][0] + all[i][4]
	}
	// Using the sum keeps the compiler from leaving the loop out.
	if sum == 0 {
		return errors.New("memory lost what was written to it")
	}
	return nil
}

// copyHalves copies the first half of b to the second.
func copyHalves(b []byte) {
	from := lines(b[:len(b)/2])
	to := lines(b[len(b)/2:])[:len(from)]
	for i := range from { //nolint:staticcheck // Go's copy would bypass the caches, which STREAM's loop does not.
		to[i] = from[i]
	}
}
