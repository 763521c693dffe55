package bandwidth

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A crew is a set of workers that each keep to one thread. A CPU affinity and a
// CUDA context both belong to a thread, so they would be lost otherwise.
type crew []chan func()

// newCrew starts n workers. If they will be confined to some CPUs, their threads
// end with them, so that no other goroutine inherits the affinity.
func newCrew(n int, confined bool) crew {
	c := make(crew, n)
	for i := range c {
		c[i] = make(chan func())
		go func() {
			runtime.LockOSThread()
			for work := range c[i] {
				work()
			}
			if !confined {
				runtime.UnlockOSThread()
			}
		}()
	}
	return c
}

func (c crew) dismiss() {
	for _, worker := range c {
		close(worker)
	}
}

// each has all the workers do their work at once. It returns the time from the
// first start to the last end, and the first worker's error.
func (c crew) each(work func(worker int) error) (time.Duration, error) {
	starts := make([]time.Time, len(c))
	ends := make([]time.Time, len(c))
	errs := make([]error, len(c))
	var done sync.WaitGroup
	done.Add(len(c))
	for i, worker := range c {
		worker <- func() {
			defer done.Done()
			starts[i] = time.Now()
			errs[i] = work(i)
			ends[i] = time.Now()
		}
	}
	done.Wait()
	first := slices.MinFunc(starts, time.Time.Compare)
	last := slices.MaxFunc(ends, time.Time.Compare)
	return last.Sub(first), cmp.Or(errs...)
}

// measure times work that moves so many bytes in all. It runs it once more than
// it repeats it, since the first time only warms up.
func (c crew) measure(bytes int64, repeats int, work func(worker int) error) (Speed, error) {
	var times []time.Duration
	for range repeats + 1 {
		took, err := c.each(work)
		if err != nil {
			return Speed{}, err
		}
		times = append(times, took)
	}
	return speedOf(bytes, times[1:]), nil
}

// A Speed sums up the repeats of one measurement.
type Speed struct {
	Repeats int     `json:"repeats"`
	Mean    float64 `json:"mean_bytes_per_s"`
	// StdDev is the sample's standard deviation. It takes two repeats.
	StdDev *float64 `json:"stddev_bytes_per_s,omitzero"`
}

func speedOf(bytes int64, times []time.Duration) Speed {
	n := float64(len(times))
	s := Speed{Repeats: len(times)}
	var rates []float64
	for _, took := range times {
		// A coarse clock can give no time at all.
		rate := float64(bytes) / max(took, time.Nanosecond).Seconds()
		rates = append(rates, rate)
		s.Mean += rate / n
	}
	if len(rates) < 2 {
		return s
	}
	var squares float64
	for _, rate := range rates {
		squares += (rate - s.Mean) * (rate - s.Mean)
	}
	deviation := math.Sqrt(squares / (n - 1))
	s.StdDev = &deviation
	return s
}
