package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// This file holds the small words in which the built-in rules are written.

const mib = 1 << 20

// plain is the share claimed by a verdict that finds nothing wrong. It is low,
// so that any real fault wins over it.
const plain = 0.1

// num returns a figure, or NaN if it was not measured.
//
// Every comparison with NaN is false. A rule therefore stays silent without its
// figures as long as it tests that its condition holds: write
// "holds := x >= limit", and never "if x < limit { return nil }".
func num[N int64 | float64](v *N) float64 {
	if v == nil {
		return math.NaN()
	}
	return float64(*v)
}

// orZero is for a figure whose absence means that there was none of it, such
// as throttling without a quota.
func orZero[N int64 | float64](v *N) float64 {
	if v == nil {
		return 0
	}
	return float64(*v)
}

// match returns a verdict's answer, which explains that share of the time.
func match(share float64, format string, args ...any) *Match {
	return &Match{Share: share, Detail: fmt.Sprintf(format, args...)}
}

// info returns a finding that is worth knowing.
func info(format string, args ...any) *Match { return match(0, format, args...) }

// warning returns a finding that costs speed or memory now.
func warning(format string, args ...any) *Match {
	m := info(format, args...)
	m.Severity = profile.Warning
	return m
}

// cite adds pointers to the figures that m rests on.
func (m *Match) cite(figures ...any) *Match {
	m.Figures = append(m.Figures, figures...)
	return m
}

// when returns m if the condition holds, and nil otherwise.
func (m *Match) when(condition bool) *Match {
	if !condition {
		return nil
	}
	return m
}

// cores returns how many cores the group kept busy and how many it may use.
// Both are NaN if the group is too short to judge.
func (s *Subject) cores() (busy, limit float64) {
	if s.Group.WallS < minWall {
		return math.NaN(), math.NaN()
	}
	return num(s.Group.CPU.CoresMean), num(s.coreLimit())
}

// coreLimit returns the figure that says how many cores the group may use. A
// program can change its affinity mask, so a group's own is preferred to the run's.
func (s *Subject) coreLimit() *float64 {
	allowed := s.Group.CPU.AllowedCores
	quota := s.Run.Host.CPUQuotaCores
	switch {
	case allowed == nil:
		return s.Run.Host.CPULimitCores
	case num(quota) <= *allowed:
		return quota
	}
	return allowed
}

// coresBusy returns a match that says how many of the cores were busy.
func (s *Subject) coresBusy(share float64) *Match {
	busy, limit := s.cores()
	m := match(share, "%s of %s cores were busy", text.Cores(busy), text.Cores(limit))
	return m.cite(s.Group.CPU.CoresMean, s.coreLimit())
}

// tokens returns the tokens of the group, or else those that timers saw in it.
func (s *Subject) tokens() *int64 {
	if s.Group.Tokens != nil {
		return s.Group.Tokens
	}
	return s.Group.TimedTokens
}

// inGroups makes a finding of a check that is about one group. The finding is
// about the longest group that matches.
func inGroups(check func(*Subject) *Match) func(*Subject) *Match {
	return func(total *Subject) *Match {
		for _, s := range total.groups() {
			if m := check(s); m != nil {
				m.Group = s.Name
				return m
			}
		}
		return nil
	}
}
