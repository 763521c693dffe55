package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const mib = 1 << 20

// plain is the share of a verdict that finds nothing wrong, so that any fault wins over it.
const plain = 0.1

// num is NaN for a figure that is absent. Every comparison with NaN is false, so
// a rule that tests for its condition, and not against it, is then silent.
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

func match(share float64, format string, args ...any) *Match {
	return &Match{Share: share, Detail: fmt.Sprintf(format, args...)}
}

func info(format string, args ...any) *Match { return match(0, format, args...) }

func warning(format string, args ...any) *Match {
	m := info(format, args...)
	m.Severity = profile.Warning
	return m
}

func (m *Match) cite(figures ...any) *Match {
	m.Figures = append(m.Figures, figures...)
	return m
}

// when returns m if the condition holds.
func (m *Match) when(condition bool) *Match {
	if !condition {
		return nil
	}
	return m
}

// cores returns how many cores the group kept busy and how many it may use.
// Both are NaN if it is too short to judge.
func (s *Subject) cores() (busy, limit float64) {
	if s.Group.WallS < minWall {
		return math.NaN(), math.NaN()
	}
	return num(s.Group.CPU.CoresMean), num(s.Run.Host.CPULimitCores)
}

func (s *Subject) coresBusy(share float64) *Match {
	busy, limit := s.cores()
	return match(share, "%s of %s cores were busy", text.Cores(busy), text.Cores(limit)).cite(s.Group.CPU.CoresMean, s.Run.Host.CPULimitCores)
}

// tokens returns the tokens of the group, or else those that timers saw in it.
func (s *Subject) tokens() *int64 {
	if s.Group.Tokens != nil {
		return s.Group.Tokens
	}
	return s.Group.TimedTokens
}

// inGroups makes a finding of a check that is about one group: the longest that matches.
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

// A card is one device's figures in one group.
type card struct {
	*profile.GPU
	device *profile.Device
}

func (c card) String() string { return fmt.Sprint("GPU ", c.device.Index) }

// uses reports whether this process uses a card. With neither that nor its
// opposite known, a card's figures may be a neighbour's.
func uses(d *profile.Device, whole *profile.GPU) (ours, known bool) {
	switch {
	case num(whole.ProcessMemoryPeakBytes) > 0:
		return true, true
	case num(whole.OtherProcessesPeak) > 0: // the driver's list is sound, and never had us
		return false, true
	case num(whole.MemoryRiseBytes) >= 64*mib:
		return true, true
	case d.Chosen || whole.OtherProcessesPeak != nil:
		return num(whole.UtilizationMean) >= 0.01, true
	}
	return false, false
}

// cards returns the group's figures for the cards that this process uses.
func (s *Subject) cards() []card { return s.cardsWhere(func(ours, _ bool) bool { return ours }) }

// doubtfulCard returns a busy card that may or may not be this process's.
func (s *Subject) doubtfulCard() *card {
	for _, c := range s.cardsWhere(func(_, known bool) bool { return !known }) {
		if utilization(c) >= 0.3 {
			return &c
		}
	}
	return nil
}

func (s *Subject) cardsWhere(keep func(ours, known bool) bool) (cards []card) {
	for i := range s.Run.Total.GPUs {
		whole := &s.Run.Total.GPUs[i]
		c := card{GPU: &profile.GPU{}}
		for j := range s.Group.GPUs {
			if s.Group.GPUs[j].UUID == whole.UUID {
				c.GPU = &s.Group.GPUs[j]
			}
		}
		for j := range s.Run.Devices {
			if c.device = &s.Run.Devices[j]; c.device.UUID == whole.UUID && keep(uses(c.device, whole)) {
				cards = append(cards, c)
			}
		}
	}
	return cards
}

// anyCard returns the first match of check among the cards in use.
func anyCard(check func(*Subject, card) *Match) func(*Subject) *Match {
	return func(s *Subject) *Match {
		for _, c := range s.cards() {
			if m := check(s, c); m != nil {
				return m
			}
		}
		return nil
	}
}

// extremes returns the cards with the least and the most of a figure, or nil.
func (s *Subject) extremes(figure func(card) float64) (least, most *card) {
	for _, c := range s.cards() {
		if math.IsNaN(figure(c)) {
			continue
		}
		if least == nil || figure(c) < figure(*least) {
			least = &c
		}
		if most == nil || figure(c) > figure(*most) {
			most = &c
		}
	}
	return least, most
}

func utilization(c card) float64 { return num(c.UtilizationMean) }

func (s *Subject) busiestCard() *card {
	_, most := s.extremes(utilization)
	return most
}

// gpuUnread reports a card in use whose utilization is not known.
func (s *Subject) gpuUnread() bool { return len(s.cards()) > 0 && s.busiestCard() == nil }

// onHost reports that no card accounts for the time. A thread that waits for a
// card spins, so busy cores mean little unless the cards are known to be idle.
func (s *Subject) onHost() bool {
	c := s.busiestCard()
	return !s.gpuUnread() && s.doubtfulCard() == nil && (c == nil || utilization(*c) < 0.3)
}
