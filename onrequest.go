package scope

import (
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// OnRequest calls f with the record of each request that ends, warm-ups and a
// gateway's upstream calls included. A [profile.Request] can go straight to slog or
// to a JSON encoder.
//
// f runs on a goroutine of its own, one call at a time, so it never holds up a
// request. If it falls 16,384 requests behind, it misses those that end until it
// catches up. If it panics, it loses that one request. The run's notes tell of both.
// [Profile.Stop] waits up to two seconds for f to finish its backlog.
//
// The option can be given several times, and each function hears of every request.
func OnRequest(f func(profile.Request)) Option {
	return Option{func(c *session.Config) {
		if f != nil {
			c.OnRequest = append(c.OnRequest, f)
		}
	}}
}
