package analyze

import (
	"cmp"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// Times are in nanoseconds.
const (
	// A card's energy counter moves in steps of up to 100 ms, so over less than
	// minCounted its power gauge is the better source.
	minCounted = 1e9
	// minPerToken is the least time for which energy is checked and divided by tokens.
	minPerToken = 2e9
	// The counter and the power gauge agree if their ratio is within these.
	minAgreement, maxAgreement = 0.75, 1.33
	// lateBaseline is how long after the first phase began a first reading can
	// still stand for the time before it.
	lateBaseline = 0.05e9
)

func (f *Fold) gpus(g *group, tokens *int64) (out []profile.GPU) {
	for _, d := range f.Devices {
		v := view{f, g, series.GPUPrefix + d.UUID}
		card := profile.GPU{
			MemoryPeakBytes:        whole(v.peak(series.Memory)),
			MemoryRiseBytes:        whole(v.overBaseline(series.Memory)),
			MemoryEndBytes:         whole(v.last(series.Memory)),
			ProcessMemoryPeakBytes: whole(v.peak(series.ProcessMemory)),
			ProcessMemoryEndBytes:  whole(v.last(series.ProcessMemory)),
			OtherProcessesPeak:     whole(v.peak(series.OtherProcesses)),
			SystemMemoryPeakBytes:  whole(v.peak(series.SystemMemory)),
			UtilizationMean:        v.settled(series.Utilization),
			SMActivityMean:         share(v.ownRate(series.SMActivity)),
			TensorActivityMean:     share(v.ownRate(series.TensorActivity)),
			DRAMActivityMean:       share(v.ownRate(series.DRAMActivity)),
			PowerMeanW:             cmp.Or(v.mean(series.Power), v.settled(series.MeanPower)),
			PowerPeakW:             cmp.Or(v.peak(series.Power), v.peak(series.MeanPower)),
			SMClockMeanMHz:         v.mean(series.SMClock),
			MemoryClockMeanMHz:     v.mean(series.MemoryClock),
			TemperaturePeakC:       v.peak(series.Temperature),
			Throttle: profile.Throttle{
				PowerCapShare: v.mean(series.PowerCapped),
				ThermalShare:  v.mean(series.Overheated),
				HardwareShare: v.mean(series.Braked),
			},
			PCIeReceivedBytes:   whole(v.integral(series.PCIeReceived)),
			PCIeSentBytes:       whole(v.integral(series.PCIeSent)),
			PCIeLanesBusy:       whole(v.peak(series.PCIeLanes)),
			NVLinkReceivedBytes: whole(v.amount(series.NVLinkReceived)),
			NVLinkSentBytes:     whole(v.amount(series.NVLinkSent)),
		}
		v.addEnergy(&card, tokens)
		if card != (profile.GPU{}) {
			card.UUID = d.UUID
			out = append(out, card)
		}
	}
	return out
}

// overBaseline is the peak less the run's first reading, unless that came too
// late to be a baseline.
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

// readToTheEnd reports whether a series lasted as long as the group, as that of
// a lost card does not. A live run's last reading can be one period old.
func (v view) readToTheEnd(name string) bool {
	return float64(v.g.Wall-v.cell(name).Mark) <= max(0.05*float64(v.g.Wall), min(0.25*float64(v.g.Wall), 0.6e9))
}

// ownRate is a counter's rate, where its rise is the group's own.
func (v view) ownRate(name string) *float64 {
	return over(v.estimate(name), ptr(v.cell(name).covered()))
}

// integral turns a gauge of a rate, sampled now and then, into an amount.
func (v view) integral(name string) *float64 {
	if v.cell(name).Time < minCounted/2 || !v.readToTheEnd(name) {
		return nil
	}
	return scaled(v.mean(name), float64(v.g.Wall)/1e9)
}

func (v view) addEnergy(card *profile.GPU, tokens *int64) {
	wall := float64(v.g.Wall)
	var counted, gauged *float64
	if wall >= minCounted && v.sharp(series.Energy) && v.readToTheEnd(series.Energy) {
		counted = scaled(v.ownRate(series.Energy), wall)
	}
	if v.readToTheEnd(series.Power) || v.readToTheEnd(series.MeanPower) {
		gauged = scaled(card.PowerMeanW, wall/1e9)
	}
	ratio := over(counted, gauged)
	agree := ratio == nil || (*ratio >= minAgreement && *ratio <= maxAgreement)
	if wall >= minPerToken {
		card.EnergyCounterRatio = ratio
	}
	switch {
	case !agree: // there is no telling which is right
	case counted != nil:
		card.EnergyJ, card.EnergySource = counted, "counter"
	case gauged != nil:
		card.EnergyJ, card.EnergySource = gauged, "power"
	}
	if tokens != nil && wall >= minPerToken {
		card.JoulesPerToken = over(card.EnergyJ, ptr(float64(*tokens)))
	}
}
