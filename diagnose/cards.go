package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/profile"
)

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
