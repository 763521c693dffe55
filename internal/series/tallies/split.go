package tallies

import "github.com/scope/scope/profile"

// Split cuts the requests of a batch in two at a moment, as [Within] does.
func Split(b *profile.Batch, at int64) (before, after *profile.Batch) {
	before = Within(b, func(r *profile.Request) bool { return r.End <= at })
	after = Within(b, func(r *profile.Request) bool { return r.End > at })
	return before, after
}
