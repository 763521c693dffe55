package analyze

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// These times are in nanoseconds.
const (
	// minCounted is the least time for which a card's energy counter is used. It
	// moves in steps of up to 100 ms, so below that the power gauge is better.
	minCounted = 1e9
	// minPerToken is the least time for which energy is divided by tokens.
	minPerToken = 2e9
	// minSampled is the least time for which samples of a rate give an amount.
	minSampled = 0.5e9
	// lateBaseline is how long after the first phase began a first reading can
	// still stand for the time before it.
	lateBaseline = 0.05e9
	// slowPeriod is a little more than the time between a slow lane's readings.
	slowPeriod = 0.6e9
)

// The energy counter and the power gauge agree if their ratio is within these.
const (
	minAgreement = 0.75
	maxAgreement = 1.33
)

// gpus returns a group's figures for each card that was read while it was open.
// The tokens are those that the group's energy is divided by, if any.
func (f *Fold) gpus(g *group, tokens *int64) []profile.GPU {
	var cards []profile.GPU
	for _, d := range f.Devices {
		v := view{f: f, g: g, source: series.GPUPrefix + d.UUID}
		var card profile.GPU
		fill(v, series.GPU, &card)
		v.deriveCardMemory(&card)
		v.deriveActivity(&card)
		v.deriveEnergy(&card, tokens)
		if card != (profile.GPU{}) {
			card.UUID = d.UUID
			cards = append(cards, card)
		}
	}
	return cards
}

func (v view) deriveCardMemory(card *profile.GPU) {
	card.MemoryRiseBytes = whole(v.overBaseline(series.Memory))

	// Older recordings hold a size of 0 where the driver listed our process
	// without its size. Then 0 is all that they hold.
	wholeRun := view{f: v.f, g: v.f.Groups[0], source: v.source}
	if peak := wholeRun.peak(series.ProcessMemory); peak != nil && *peak == 0 {
		card.ProcessMemoryPeakBytes = nil
		card.ProcessMemoryEndBytes = nil
	}
}

func (v view) deriveActivity(card *profile.GPU) {
	card.UtilizationMean = v.settled(series.Utilization)
	card.SMActivityMean = share(v.ownRate(series.SMActivity))
	card.TensorActivityMean = share(v.ownRate(series.TensorActivity))
	card.DRAMActivityMean = share(v.ownRate(series.DRAMActivity))
	card.PCIeReceivedBytes = whole(v.integral(series.PCIeReceived))
	card.PCIeSentBytes = whole(v.integral(series.PCIeSent))
}

// deriveEnergy has two sources: the card's own counter, and its mean power times
// the group's time. It prefers the counter, and checks one against the other.
func (v view) deriveEnergy(card *profile.GPU, tokens *int64) {
	card.PowerMeanW = cmp.Or(v.mean(series.Power), v.settled(series.MeanPower))
	card.PowerPeakW = cmp.Or(v.peak(series.Power), v.peak(series.MeanPower))

	wall := float64(v.g.Wall)
	var counted, gauged *float64
	if wall >= minCounted && v.sharp(series.GPUEnergy) && v.readToTheEnd(series.GPUEnergy) {
		counted = scaled(v.ownRate(series.GPUEnergy), wall)
	}
	if v.readToTheEnd(series.Power) || v.readToTheEnd(series.MeanPower) {
		gauged = scaled(card.PowerMeanW, wall/1e9)
	}

	ratio := over(counted, gauged)
	switch {
	case ratio != nil && (*ratio < minAgreement || *ratio > maxAgreement):
		// There is no telling which of the two is right.
	case counted != nil:
		card.EnergyJ = counted
		card.EnergySource = "counter"
	case gauged != nil:
		card.EnergyJ = gauged
		card.EnergySource = "power"
	}

	if wall < minPerToken {
		return
	}
	card.EnergyCounterRatio = ratio
	if tokens != nil {
		card.JoulesPerToken = over(card.EnergyJ, ptr(float64(*tokens)))
	}
}

// overBaseline returns a gauge's peak less the run's first reading of it. It is
// nil if that reading came after the work had begun.
func (v view) overBaseline(name string) *float64 {
	peak := v.peak(name)
	if peak == nil {
		return nil
	}
	s := v.f.Series[v.f.seriesByName[seriesKey{v.source, name}]]
	if len(v.f.Phases) > 0 && float64(s.FirstAt) > v.f.Phases[0].StartS*1e9+lateBaseline {
		return nil
	}
	return ptr(max(*peak-s.First, 0))
}

// readToTheEnd reports whether a series lasted as long as the group. That of a
// lost card does not, and scaling it up to the whole time would be a guess.
func (v view) readToTheEnd(name string) bool {
	wall := float64(v.g.Wall)
	unread := wall - float64(v.cell(name).Mark)
	// The last reading of a live run can be one period old. That is allowed,
	// unless it is over a quarter of the group's time.
	oneReading := min(slowPeriod, 0.25*wall)
	return unread <= max(0.05*wall, oneReading)
}

// ownRate returns a counter's rise in each nanosecond, if the rise is the group's own.
func (v view) ownRate(name string) *float64 {
	return over(v.estimate(name), ptr(v.cell(name).covered()))
}

// integral turns a rate per second, which is sampled now and then, into an amount.
func (v view) integral(name string) *float64 {
	if v.cell(name).Time < minSampled || !v.readToTheEnd(name) {
		return nil
	}
	return scaled(v.mean(name), float64(v.g.Wall)/1e9)
}

// cardCaveats returns the notes that explain a run's missing GPU figures.
func cardCaveats(run *profile.Run) []string {
	var notes []string
	anyCard := func(is func(profile.GPU) bool) bool { return slices.ContainsFunc(run.Total.GPUs, is) }
	sized := func(c profile.GPU) bool { return c.ProcessMemoryPeakBytes != nil }
	listedWithoutSize := func(c profile.GPU) bool {
		return c.OwnProcessesPeak != nil && *c.OwnProcessesPeak > 0 && !sized(c)
	}
	// Only NVML lists processes.
	usesNVML := slices.ContainsFunc(run.Devices, func(d profile.Device) bool { return d.Backend == "nvml" })

	const unknown = "this process's own GPU memory is not known: "
	switch {
	case anyCard(listedWithoutSize):
		notes = append(notes, unknown+"the driver listed the process without a size that can be right, as some do in a container")
	case usesNVML && !anyCard(sized):
		notes = append(notes, unknown+"the driver listed none for it (in a container it may list the host's PIDs)")
	}
	if anyCard(func(c profile.GPU) bool { return c.MemoryPeakBytes != nil && c.MemoryRiseBytes == nil }) {
		notes = append(notes, "the rise in GPU memory is not known: the driver first answered after work had begun")
	}
	return notes
}
