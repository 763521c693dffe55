package analyze

import "github.com/scope/scope/internal/series"

// The sampler slows its fast lane in a very large process. Ticks that it left
// out on purpose must not pass for pauses of the program.

// tickHz returns the rate that the fast lane last aimed for.
func (f *Fold) tickHz() float64 {
	_, last := view{f: f}.stream(series.TickRate)
	if last == nil || *last <= 0 {
		return f.Header.FastHz
	}
	return *last
}

// slowedTo returns the mean of that rate since the sampler first slowed itself, or nil if it never did.
func (f *Fold) slowedTo() *float64 {
	return view{f: f, g: f.Groups[0]}.mean(series.TickRate)
}
