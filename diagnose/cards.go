package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/scope/scope/profile"
)

// A driver reports on a whole card, whoever uses it. This file decides which
// cards are the profiled program's, so that no rule blames it for a neighbour's
// work or a desktop's.

const (
	// leastRise is the rise in a card's memory that shows a program to be on it.
	leastRise = 64 * mib
	// leastModel takes its place on a card that was in use already. A desktop's
	// own memory comes and goes by less than this.
	leastModel = 512 * mib

	// atWork is the utilization from which a card may account for a group's time.
	atWork = 0.3
	// hardAtWork is more utilization than a desktop gives a card.
	hardAtWork = 0.6
)

// A card is one device's figures in one group.
type card struct {
	*profile.GPU
	device *profile.Device
	// wholeRun holds the same device's figures for the whole run.
	wholeRun *profile.GPU
}

func (c card) String() string { return fmt.Sprint("GPU ", c.device.Index) }

func utilization(c card) float64 { return num(c.UtilizationMean) }

// listsUs reports whether the driver ever listed one of our processes on the card.
func (c card) listsUs() bool {
	return num(c.wholeRun.OwnProcessesPeak) > 0 || num(c.wholeRun.ProcessMemoryPeakBytes) > 0
}

// usableBytes is the card's memory less the driver's reserve, which no program can have.
func (c card) usableBytes() float64 {
	return num(c.device.MemoryTotalBytes) - orZero(c.device.MemoryReservedBytes)
}

// An owner says whose work a card's figures show.
type owner int

const (
	inDoubt owner = iota
	ours
	notOurs
)

// ownerOf weighs the evidence, the strongest first.
func (s *Subject) ownerOf(c card) owner {
	if c.listsUs() {
		return ours
	}
	// The counts of processes are present only if the driver's PIDs are known to
	// be in our namespace. So if they are present, we would have been listed.
	hasList := c.wholeRun.OtherProcessesPeak != nil
	if num(c.wholeRun.OtherProcessesPeak) > 0 || num(c.wholeRun.GraphicsProcessesPeak) > 0 {
		return notOurs
	}

	// The list is read only twice a second, and some back ends have none.
	least := float64(leastRise)
	if c.device.InUse {
		least = leastModel
	}
	if num(c.wholeRun.MemoryRiseBytes) >= least {
		return ours
	}

	// A model may have been loaded before the run began. Then only the user's
	// naming of the card ties it to us.
	switch {
	case c.device.Chosen && s.highestUtilization(c) > hardAtWork:
		return ours // A list that shows nobody on so busy a card is not to be trusted.
	case hasList:
		return notOurs
	case !c.device.Chosen || c.device.InUse:
		return inDoubt
	case num(c.wholeRun.UtilizationMean) >= 0.01:
		return ours // It was idle until the run began.
	}
	return notOurs
}

// highestUtilization returns the card's utilization in the group where it was highest.
func (s *Subject) highestUtilization(c card) float64 {
	highest := orZero(c.wholeRun.UtilizationMean)
	for _, g := range s.Run.Groups {
		if g != nil {
			highest = max(highest, orZero(figuresOf(g, c.device.UUID).UtilizationMean))
		}
	}
	return highest
}

// figuresOf returns a group's figures for one device. All are absent if it was not read.
func figuresOf(g *profile.Group, uuid string) *profile.GPU {
	i := slices.IndexFunc(g.GPUs, func(c profile.GPU) bool { return c.UUID == uuid })
	if i < 0 {
		return &profile.GPU{}
	}
	return &g.GPUs[i]
}

// cardsOwnedBy returns the group's figures for the cards with that owner.
func (s *Subject) cardsOwnedBy(wanted owner) []card {
	var cards []card
	for i := range s.Run.Devices {
		device := &s.Run.Devices[i]
		c := card{
			GPU:      figuresOf(s.Group, device.UUID),
			device:   device,
			wholeRun: figuresOf(&s.Run.Total, device.UUID),
		}
		wasRead := c.wholeRun.UUID != ""
		if wasRead && s.ownerOf(c) == wanted {
			cards = append(cards, c)
		}
	}
	return cards
}

// cards returns the group's figures for the cards that this process uses.
func (s *Subject) cards() []card { return s.cardsOwnedBy(ours) }

// doubtfulCard returns a busy card that may or may not be this process's, or nil.
func (s *Subject) doubtfulCard() *card {
	for _, c := range s.cardsOwnedBy(inDoubt) {
		if utilization(c) >= atWork {
			return &c
		}
	}
	return nil
}

// anyCard makes a check of one card into a rule's check. It gives the first
// match among the cards that this process uses.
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

// extremes returns the cards with the least and the most of a figure. Both are
// nil if no card in use has that figure.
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

// busiestCard returns the card in use with the highest utilization, or nil.
func (s *Subject) busiestCard() *card {
	_, most := s.extremes(utilization)
	return most
}

// gpuUnread reports that a card is in use, but that its utilization is not known.
func (s *Subject) gpuUnread() bool { return len(s.cards()) > 0 && s.busiestCard() == nil }

// onHost reports that no card accounts for the time. A thread that waits for a
// card spins, so busy cores mean little unless the cards are known to be idle.
func (s *Subject) onHost() bool {
	if s.gpuUnread() || s.doubtfulCard() != nil {
		return false
	}
	busiest := s.busiestCard()
	return busiest == nil || utilization(*busiest) < atWork
}
