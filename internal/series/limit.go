package series

import "github.com/scope/scope/profile"

// A Limit is a physical bound. It applies to the value of a gauge, and to a
// counter's rise in each nanosecond. A reading past it must be wrong, so the
// fold drops it with a note. The zero Limit means that there is no such bound.
type Limit struct {
	// What names the bound in that note.
	What string
	// Most returns the bound, or 0 if it is not known. The card is nil unless
	// the reading is a GPU's.
	Most func(host *profile.Host, card *profile.Device) float64
}

const (
	// lateBooking is how late, in nanoseconds, the kernel or a driver may add to a
	// counter. One interval can show that much more than happened in it.
	lateBooking = 100e6
	// ClockSkew allows for a counter that runs on another clock than scope's.
	ClockSkew = 1.1
)

// AllowsValue reports whether a gauge can have that value.
func (l Limit) AllowsValue(host *profile.Host, card *profile.Device, value float64) bool {
	most := l.most(host, card)
	return most == 0 || value <= most
}

// AllowsRise reports whether a counter can rise that much in span nanoseconds.
func (l Limit) AllowsRise(host *profile.Host, card *profile.Device, rise float64, span int64) bool {
	most := l.most(host, card)
	return most == 0 || rise <= most*ClockSkew*(float64(span)+lateBooking)
}

func (l Limit) most(host *profile.Host, card *profile.Device) float64 {
	if l.Most == nil {
		return 0
	}
	return l.Most(host, card)
}

// The limits that several readings share.
var (
	// EveryCore bounds CPU time: each core gives at most a second each second.
	EveryCore = Limit{"the machine's cores", func(host *profile.Host, _ *profile.Device) float64 {
		if host.CPUCount == nil {
			return 0
		}
		// Some containers list fewer processors than the process may use.
		return max(valueOf(host.CPUCount), valueOf(host.CPULimitCores))
	}}
	// AllTheTime bounds a counter of the time in which something was so.
	AllTheTime = atMost(1, "the time that passed")
	// TheWhole bounds a fraction.
	TheWhole = atMost(1, "100%")
	// MachineMemory bounds memory in which no page is counted twice.
	MachineMemory = Limit{"the machine's memory", func(host *profile.Host, _ *profile.Device) float64 {
		return valueOf(host.MemoryTotalBytes)
	}}
	// CardMemory bounds the memory in use on a card.
	CardMemory = Limit{"the card's memory", func(_ *profile.Host, card *profile.Device) float64 {
		if card == nil {
			return 0
		}
		return valueOf(card.MemoryTotalBytes)
	}}
	// AnyLink bounds traffic at 2 TB a second, which no disk, network or bus reaches.
	AnyLink = atMost(2000, "what any device can move")
)

// atMost is a limit that is the same on every machine.
func atMost(most float64, what string) Limit {
	return Limit{what, func(*profile.Host, *profile.Device) float64 { return most }}
}

func valueOf[N int64 | float64](n *N) float64 {
	if n == nil {
		return 0
	}
	return float64(*n)
}
