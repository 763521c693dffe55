package guard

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
	maxSketches         = 20_000
	// Indenting takes room by the square of the depth.
	maxDepth = 16
)

var errTooMuch = errors.New("it holds more values than scope ever writes")

// CheckJSON returns an error if decoding data would take too much memory. A
// limit on bytes is not enough, because "{}" can stand for a struct of 4 KiB.
func CheckJSON(data []byte) error {
	c := count(data)
	if c.deepest > maxDepth || c.shallow > maxShallow || c.objects > maxObjects || c.values > maxValues || c.sketches > maxSketches {
		return errTooMuch
	}
	return nil
}

// JSONDepth returns how deeply data's lists and objects nest.
func JSONDepth(data []byte) int { return count(data).deepest }

type counts struct{ deepest, shallow, objects, values, sketches int }

func (c *counts) object(depth int) {
	if c.objects++; depth <= shallow {
		c.shallow++
	}
}

func count(data []byte) (c counts) {
	var lists uint64    // a bit for each depth that is in one
	depth, meta := 0, 0 // a phase's meta is the user's own, and has no sketches
	for i := 0; i < len(data); i++ {
		switch inList := lists>>(depth&63)&1 == 1; data[i] {
		case '"':
			if depth <= meta {
				meta = 0
			}
			if meta == 0 && bytes.HasPrefix(data[i:], []byte(`"meta":`)) {
				meta = depth
			} else if meta == 0 && bytes.HasPrefix(data[i:], []byte(`"buckets":`)) {
				c.sketches++
			}
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case ',':
			if c.values++; inList { // even a null takes the room of a struct
				c.object(depth + 1)
			}
		case '{':
			if depth++; !inList {
				c.object(depth)
			}
			lists, c.deepest = lists&^(1<<(depth&63)), max(c.deepest, depth)
		case '[':
			depth++
			c.object(depth + 1)
			lists, c.deepest = lists|1<<(depth&63), max(c.deepest, depth)
		case '}', ']':
			if depth--; depth < meta {
				meta = 0
			}
		}
	}
	return c
}
