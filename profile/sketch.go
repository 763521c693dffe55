package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Each power of two is cut into 64 buckets, so the middle of a bucket is
// within 1/128 of anything in it. A bucket's index is the top of the value as
// a float64: the exponent picks the page, and six bits of mantissa the bucket
// in it. Bucket 0 holds zero. The layout is part of the recording format.
const (
	pageSize    = 64
	numPages    = 65
	bucketShift = 52 - 6
	bucketBias  = 1022 * pageSize
)

// A Sketch is a mergeable histogram of durations in nanoseconds. Its count,
// mean, minimum and maximum are exact, and its quantiles are within 1%.
//
// It takes 512 bytes for each power of two that holds a value. The zero Sketch
// is empty. A copy shares storage with the original: use Merge to clone one.
type Sketch struct {
	count    int64
	sum      float64
	min, max int64
	pages    [numPages]*[pageSize]int64
}

// Add records durations. A negative one counts as zero.
func (s *Sketch) Add(durations ...int64) {
	lo, hi, sum := s.min, s.max, s.sum
	if s.count == 0 && len(durations) > 0 {
		lo = math.MaxInt64
	}
	for _, ns := range durations {
		if ns <= 0 {
			lo = 0
			s.page(0)[0]++
			continue
		}
		lo, hi, sum = min(lo, ns), max(hi, ns), sum+float64(ns)
		i := math.Float64bits(float64(ns))>>bucketShift - bucketBias
		s.page(int(i / pageSize))[i%pageSize]++
	}
	s.min, s.max, s.sum = lo, hi, sum
	s.count += int64(len(durations))
}

func (s *Sketch) page(i int) *[pageSize]int64 {
	if s.pages[i] == nil {
		s.pages[i] = new([pageSize]int64)
	}
	return s.pages[i]
}

// Merge adds everything in o to s.
func (s *Sketch) Merge(o *Sketch) {
	if o.count == 0 {
		return
	}
	if s.count == 0 || o.min < s.min {
		s.min = o.min
	}
	s.max = max(s.max, o.max)
	s.count += o.count
	s.sum += o.sum
	for i, n := range o.buckets {
		s.page(i / pageSize)[i%pageSize] += n
	}
}

// buckets yields the index and count of each bucket in use, lowest first.
func (s *Sketch) buckets(yield func(int, int64) bool) {
	for p, page := range &s.pages {
		if page == nil {
			continue
		}
		for i, n := range page {
			if n > 0 && !yield(p*pageSize+i, n) {
				return
			}
		}
	}
}

// IsZero reports whether s is empty.
func (s *Sketch) IsZero() bool { return s.count == 0 }

// quantile returns the nearest-rank quantile of a sketch that is not empty.
func (s *Sketch) quantile(percent int64) float64 {
	rank := s.count/100*percent + (s.count%100*percent+99)/100
	if rank <= 1 {
		return float64(s.min)
	}
	if rank < s.count {
		for i, n := range s.buckets {
			if rank -= n; rank <= 0 {
				return min(max(middle(i), float64(s.min)), float64(s.max))
			}
		}
	}
	return float64(s.max)
}

func middle(bucket int) float64 {
	if bucket < pageSize {
		return 0
	}
	return math.Float64frombits(uint64(bucket+bucketBias)<<bucketShift | 1<<(bucketShift-1))
}

// Dist summarises s in milliseconds. It is nil if s is empty.
func (s *Sketch) Dist() *Dist {
	if s.count == 0 {
		return nil
	}
	const ms = 1e6
	return &Dist{
		Count: s.count,
		Mean:  s.sum / float64(s.count) / ms,
		Min:   float64(s.min) / ms,
		P50:   s.quantile(50) / ms,
		P90:   s.quantile(90) / ms,
		P95:   s.quantile(95) / ms,
		P99:   s.quantile(99) / ms,
		Max:   float64(s.max) / ms,
	}
}

// AtMost returns how many durations were no longer than ns. Those within 1% of
// it may fall on either side.
func (s *Sketch) AtMost(ns int64) (count int64) {
	if ns >= s.max {
		return s.count
	}
	for i, n := range s.buckets {
		if max(middle(i), float64(s.min)) > float64(ns) {
			break
		}
		count += n
	}
	return count
}

type sketchJSON struct {
	Sum float64 `json:"sum"`
	Min int64   `json:"min"`
	Max int64   `json:"max"`
	// Pairs of the distance from the previous bucket in use, and a count. As a
	// list, they would take a line each in run.json.
	Buckets string `json:"buckets"`
}

// MarshalJSON writes the buckets in use.
func (s Sketch) MarshalJSON() ([]byte, error) {
	var buckets []byte
	last := 0
	for i, n := range s.buckets {
		buckets = append(strconv.AppendInt(buckets, int64(i-last), 10), ' ')
		buckets = append(strconv.AppendInt(buckets, n, 10), ' ')
		last = i
	}
	return json.Marshal(sketchJSON{s.sum, s.min, s.max, strings.TrimSpace(string(buckets))})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	var in sketchJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	// A reader bounds its memory by counting this key, so it must be spelt just so.
	if !bytes.Contains(data, []byte(`"buckets":`)) || in.Min < 0 || in.Min > in.Max || in.Sum < 0 || in.Sum > 1e30 {
		return errors.New("malformed sketch")
	}
	*s = Sketch{sum: in.Sum, min: in.Min, max: in.Max}
	rest := in.Buckets
	next := func() int64 {
		var field string
		field, rest, _ = strings.Cut(rest, " ")
		if n, err := strconv.ParseInt(field, 10, 64); err == nil {
			return n
		}
		return -1
	}
	for i := int64(0); rest != ""; {
		step, n := next(), next()
		if step < 0 || step >= numPages*pageSize-i || n <= 0 || n > 1<<50 {
			return errors.New("sketch bucket out of range")
		}
		i += step
		s.page(int(i / pageSize))[i%pageSize] += n
		s.count += n
	}
	return nil
}
