package profile

import "math"

// A sketch cuts each power of two into 64 buckets, so the middle of a bucket is
// within 1/128 of any duration in it. The buckets of one power form a page.
//
// A bucket's index is the top bits of the duration as a float64: the exponent
// picks the page, and the first six bits of the mantissa pick the bucket in it.
// Bucket 0 holds the durations of zero. This layout is part of the stored formats.
const (
	pageSize    = 64
	numPages    = 65
	bucketShift = 52 - 6          // drops all but six bits of the mantissa
	bucketBias  = 1022 * pageSize // puts one nanosecond at the start of page 1
)

// bucketOf returns the index of the bucket that holds a duration.
func bucketOf(ns float64) int {
	if ns < 1 {
		return 0
	}
	return int(math.Float64bits(ns)>>bucketShift - bucketBias)
}

// middle returns the duration that stands for all those in a bucket.
func middle(bucket int) float64 {
	if bucket < pageSize {
		return 0
	}
	const halfBucket = 1 << (bucketShift - 1)
	return math.Float64frombits(uint64(bucket+bucketBias)<<bucketShift | halfBucket)
}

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
	if len(durations) == 0 {
		return
	}
	least, most, sum := s.min, s.max, s.sum
	if s.count == 0 {
		least = math.MaxInt64
	}
	for _, ns := range durations {
		ns = max(ns, 0)
		least = min(least, ns)
		most = max(most, ns)
		sum += float64(ns)
		*s.bucket(bucketOf(float64(ns)))++
	}
	s.min, s.max, s.sum = least, most, sum
	s.count += int64(len(durations))
}

// bucket returns the count of a bucket, and makes its page if need be.
func (s *Sketch) bucket(index int) *int64 {
	page := index / pageSize
	if s.pages[page] == nil {
		s.pages[page] = new([pageSize]int64)
	}
	return &s.pages[page][index%pageSize]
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
	s.sum += o.sum
	s.count += o.count
	for bucket, n := range o.buckets {
		*s.bucket(bucket) += n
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

// Count returns how many durations s holds.
func (s *Sketch) Count() int64 { return s.count }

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

// quantile returns the nearest-rank quantile of a sketch that is not empty.
func (s *Sketch) quantile(percent int64) float64 {
	// This is count × percent / 100, rounded up, in a form that cannot overflow.
	rank := s.count/100*percent + (s.count%100*percent+99)/100
	if rank <= 1 {
		return float64(s.min)
	}
	if rank >= s.count {
		return float64(s.max)
	}
	var seen int64
	for bucket, n := range s.buckets {
		seen += n
		if seen >= rank {
			return min(max(middle(bucket), float64(s.min)), float64(s.max))
		}
	}
	return float64(s.max)
}

// AtMost returns how many durations were no longer than ns. Those within 1% of
// it may fall on either side.
//
// Which side a duration falls on does not depend on what else the sketch holds.
// So the result never falls as durations are added, and the result for merged
// sketches is the sum of theirs.
func (s *Sketch) AtMost(ns int64) (count int64) {
	if ns < 0 {
		return 0
	}
	// Take every bucket that ends within 1% above ns. The first one that is left
	// out then begins less than 0.6% below it. The bucket of zero always counts.
	end := max(bucketOf(float64(ns)*1.01), 1)
	for bucket, n := range s.buckets {
		if bucket >= end {
			break
		}
		count += n
	}
	return count
}
