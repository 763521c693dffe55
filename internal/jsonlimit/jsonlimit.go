// Package jsonlimit bounds the memory that decoding a run's JSON can take. A
// limit on bytes is not enough: "{}" can stand for a struct of 4 KiB.
package jsonlimit

import (
	"bytes"
	"errors"
)

// These are above what scope writes with every cap reached.
const (
	// Tallies and groups, the large structs, lie no deeper than shallow.
	shallow, maxShallow = 4, 40_000
	maxObjects          = 1_000_000
	maxValues           = 2_500_000
	maxSketches         = 3000
	// harmless is so short that nothing in it can take much.
	harmless = 16 << 10
)

var errTooMuch = errors.New("it holds more values than scope ever writes")

// Check returns an error if data has too much in it to decode.
func Check(data []byte) error {
	if len(data) < harmless {
		return nil
	}
	var depth, shallowObjects, objects, values int
	var lists uint64 // a bit for each depth that is in one
	object := func(depth int) {
		if objects++; depth <= shallow {
			shallowObjects++
		}
	}
	for i := 0; i < len(data); i++ {
		switch c, inList := data[i], lists>>(depth&63)&1 == 1; c {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case ',':
			if values++; inList { // even a null takes the room of a struct
				object(depth + 1)
			}
		case '{':
			if depth++; !inList {
				object(depth)
			}
			lists &^= 1 << (depth & 63)
		case '[':
			depth++
			object(depth + 1)
			lists |= 1 << (depth & 63)
		case '}', ']':
			depth--
		}
	}
	if shallowObjects > maxShallow || objects > maxObjects || values > maxValues || bytes.Count(data, []byte(`"buckets"`)) > maxSketches {
		return errTooMuch
	}
	return nil
}
