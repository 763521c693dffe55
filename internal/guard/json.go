package guard

import (
	"bytes"
	"errors"
)

// These caps are above what scope writes with all of its own caps reached.
const (
	// The large structs are groups and tallies. They lie no deeper than shallowDepth,
	// but for the tallies of attributes, which are values of a map one level further down.
	shallowDepth = 4
	maxShallow   = 40_000
	maxLarge     = 65_000

	maxObjects  = 1_000_000
	maxValues   = 2_500_000
	maxSketches = 8000
	// Indenting takes room by the square of the depth.
	maxDepth = 16
)

var errTooMuch = errors.New("it holds more values than scope ever writes")

// CheckJSON returns an error if decoding data would take too much memory. A
// limit on bytes is not enough, because "{}" can stand for a struct of 5 KiB.
func CheckJSON(data []byte) error {
	c := takeCensus(data)
	tooMany := c.shallow > maxShallow || c.shallow+c.deepValues > maxLarge ||
		c.objects > maxObjects || c.values > maxValues || c.sketches > maxSketches
	if tooMany || c.deepest > maxDepth {
		return errTooMuch
	}
	return nil
}

// JSONDepth returns how deeply data's lists and objects nest.
func JSONDepth(data []byte) int { return takeCensus(data).deepest }

// A census counts the parts of a JSON text without decoding it.
type census struct {
	deepest  int
	values   int
	sketches int
	// objects counts whatever can become a struct. That is every object, and every
	// entry of a list, since even a null there takes the room of one.
	objects int
	// shallow counts those down to shallowDepth, and deepValues the objects that are
	// values of another, one level further down.
	shallow, deepValues int

	depth int
	lists uint64 // has a bit for each depth that is inside a list
	// metaDepth is the depth of the "meta" key that is being read, or 0. A phase's
	// meta is the user's own, and has no sketches whatever its keys are.
	metaDepth int
}

func takeCensus(data []byte) (c census) {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			c.countString(data[i:])
			i += stringLength(data[i:]) - 1
		case ',':
			c.values++
			if c.inList() {
				c.countObject(c.depth + 1)
			}
		case '{':
			c.openObject()
		case '[':
			c.descend()
			c.lists |= c.depthBit()
			c.countObject(c.depth + 1) // This counts its first entry.
		case '}', ']':
			c.depth--
			if c.depth < c.metaDepth {
				c.metaDepth = 0
			}
		}
	}
	return c
}

// stringLength returns the length of the string that data begins with, quotes included.
func stringLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

func (c *census) depthBit() uint64 { return 1 << (c.depth & 63) }

func (c *census) inList() bool { return c.lists&c.depthBit() != 0 }

func (c *census) descend() {
	c.depth++
	c.deepest = max(c.deepest, c.depth)
}

func (c *census) openObject() {
	counted := c.inList() // An entry of a list is counted at the comma before it.
	c.descend()
	c.lists &^= c.depthBit()
	if counted {
		return
	}
	c.countObject(c.depth)
	if c.depth == shallowDepth+1 {
		c.deepValues++
	}
}

func (c *census) countObject(depth int) {
	c.objects++
	if depth <= shallowDepth {
		c.shallow++
	}
}

// countString looks at the string that data begins with.
func (c *census) countString(data []byte) {
	if c.depth <= c.metaDepth {
		c.metaDepth = 0
	}
	switch {
	case c.metaDepth > 0:
	case bytes.HasPrefix(data, []byte(`"meta":`)):
		c.metaDepth = c.depth
	case bytes.HasPrefix(data, []byte(`"buckets":`)):
		c.sketches++
	}
}
