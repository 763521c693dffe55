package profile

import (
	"encoding/json"
	"maps"
	"slices"
)

// Other is the name that stands for all those past a cap: labels, values of an
// attribute, or kinds of error.
const Other = "(other)"

// maxKinds is how many kinds a Counts keeps apart.
const maxKinds = 64

// Counts are numbers of requests by kind. The first 64 kinds are kept apart, and
// any more are counted as [Other]. The zero value is empty. A copy shares storage
// with the original: use Merge to clone one. In JSON they are an object.
type Counts struct {
	// byKind is behind a pointer so that a Tally stays comparable.
	byKind *map[string]int64
}

// Add counts n requests of a kind.
func (c *Counts) Add(kind string, n int64) {
	if n <= 0 {
		return
	}
	if c.byKind == nil {
		c.byKind = &map[string]int64{}
	}
	byKind := *c.byKind
	if byKind[kind] == 0 && len(byKind) >= maxKinds {
		kind = Other
	}
	byKind[kind] += n
}

// Merge adds everything in o to c.
func (c *Counts) Merge(o Counts) {
	if o.byKind != nil {
		c.addAll(*o.byKind)
	}
}

// addAll goes in the order of the names, so that the same kinds overflow every time.
// Other comes last, or it would take the place of a kind.
func (c *Counts) addAll(byKind map[string]int64) {
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		if kind != Other {
			c.Add(kind, byKind[kind])
		}
	}
	c.Add(Other, byKind[Other])
}

// Map returns a copy of the counts, or nil if there are none.
func (c Counts) Map() map[string]int64 {
	if c.byKind == nil {
		return nil
	}
	return maps.Clone(*c.byKind)
}

// MarshalJSON writes an object.
func (c Counts) MarshalJSON() ([]byte, error) { return json.Marshal(c.byKind) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Counts) UnmarshalJSON(data []byte) error {
	var byKind map[string]int64
	if err := json.Unmarshal(data, &byKind); err != nil {
		return err
	}
	for kind := range byKind {
		if len(kind) > maxName {
			return errTooLarge
		}
	}
	*c = Counts{}
	c.addAll(byKind)
	return nil
}
