package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// No real run comes near these. They keep a damaged file from overflowing a sum.
const (
	maxSketchSum   = 1e30
	maxBucketCount = 1 << 50
)

// sketchJSON is the stored form of a [Sketch].
type sketchJSON struct {
	Sum float64 `json:"sum"`
	Min int64   `json:"min"`
	Max int64   `json:"max"`
	// Buckets has two numbers for each bucket in use: its distance from the one
	// before, and its count. It is a string because, as a list, each number would
	// take a line of run.json.
	Buckets string `json:"buckets"`
}

// MarshalJSON writes the buckets in use.
func (s Sketch) MarshalJSON() ([]byte, error) {
	var numbers []byte
	previous := 0
	for bucket, n := range s.buckets {
		numbers = strconv.AppendInt(numbers, int64(bucket-previous), 10)
		numbers = append(numbers, ' ')
		numbers = strconv.AppendInt(numbers, n, 10)
		numbers = append(numbers, ' ')
		previous = bucket
	}
	return json.Marshal(sketchJSON{Sum: s.sum, Min: s.min, Max: s.max, Buckets: strings.TrimSpace(string(numbers))})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	var in sketchJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	// A reader bounds its memory by counting this key in a record. Package json
	// would also accept other spellings of it, which that count would miss.
	hasKey := bytes.Contains(data, []byte(`"buckets":`))
	if !hasKey || in.Min < 0 || in.Min > in.Max || in.Sum < 0 || in.Sum > maxSketchSum {
		return errors.New("malformed sketch")
	}
	*s = Sketch{sum: in.Sum, min: in.Min, max: in.Max}

	var bucket int64
	for rest := in.Buckets; rest != ""; {
		var step, n int64
		step, rest = cutNumber(rest)
		n, rest = cutNumber(rest)
		if step < 0 || step >= numPages*pageSize-bucket || n <= 0 || n > maxBucketCount {
			return errors.New("sketch bucket out of range")
		}
		bucket += step
		*s.bucket(int(bucket)) += n
		s.count += n
	}
	return nil
}

// cutNumber returns the number before the first space, or -1 if there is none,
// and the text after that space.
func cutNumber(s string) (n int64, rest string) {
	field, rest, _ := strings.Cut(s, " ")
	n, err := strconv.ParseInt(field, 10, 64)
	if err != nil {
		return -1, rest
	}
	return n, rest
}
