package scope

import "github.com/scope/scope/internal/live"

// WithRoot has a profile read /proc and /sys under a tree of fixtures.
func WithRoot(dir string) Option {
	return Option{func(c *live.Config) { c.Sampler.Root = dir }}
}
