// Package outcomes adds up counts of requests, so that the fold, the rules and the
// gates agree on which outcomes belong in a total.
package outcomes

import "github.com/scope/scope/profile"

// Measured returns how many requests have ended, without the warm-ups.
func Measured(n profile.Requests) int64 { return n.OK + n.Failed + n.Cancelled + n.Empty }

// Ended returns how many requests of a tally have ended, warm-ups included. t may be nil.
func Ended(t *profile.Tally) int64 {
	if t == nil {
		return 0
	}
	return Measured(t.Requests) + t.Requests.Warmup
}
