package scope

import "github.com/scope/scope/internal/session"

// WithRoot has a profile read /proc and /sys under a tree of fixtures.
func WithRoot(dir string) Option {
	return Option{func(c *session.Config) { c.Sampler.Root = dir }}
}
