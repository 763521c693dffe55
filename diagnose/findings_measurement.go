package diagnose

import (
	"cmp"

	"github.com/scope/scope/internal/text"
)

// measurementFindings put the measurement itself in doubt.
var measurementFindings = []Rule{{
	ID:        "noisy_machine",
	Doc:       "Other work ran on the same cores, so another run may give other times. It may be a client or server of your own.",
	Threshold: "Other processes and guests took 20% of the machine's cores, for 1 s or more.",
	Advice:    "repeat on a quiet machine before comparing runs",
	Check:     checkNoise,
}, {
	ID:        "sampler_starved",
	Doc:       "The sampler could not keep its rate, so sampled peaks may miss more.",
	Threshold: "It reached under 70% of its rate over 50 ticks or more, or paused for 1 s and 10 ticks. Busy goroutines alone cost it about 20% of its ticks.",
	Advice:    "use exact peaks, or leave a core free",
	Check:     checkSamplerStarved,
}, {
	ID:        "energy_inconsistent",
	Doc:       "A card's energy counter and its power gauge disagree, so its energy is left out.",
	Threshold: "The ratio of the two is outside 0.75 to 1.33, over 2 s or more.",
	Advice:    "stop other tools that poll the card's energy, and measure longer",
	Check:     anyCard(checkEnergyCounter),
}}

func checkNoise(s *Subject) *Match {
	cpu := &s.Group.CPU
	others := num(cpu.OtherCores) + orZero(cpu.StolenCores)
	holds := others >= 0.2*num(s.Run.Host.CPUCount) && s.Run.DurationS >= 1
	return info("other work took %s cores", text.Cores(others)).cite(cpu.OtherCores, cpu.StolenCores).when(holds)
}

func checkSamplerStarved(s *Subject) *Match {
	sampler := &s.Run.Sampler
	// A sampler that slowed itself to save CPU time is not starved.
	target := *cmp.Or(sampler.HzSlowedTo, &sampler.HzTarget)
	ticksDue := s.Run.DurationS * target
	slow := num(sampler.HzAchieved) < 0.7*target && ticksDue >= 50
	longestGap := num(sampler.MaxGapMS) / 1e3
	paused := longestGap >= max(1, 10/target)
	if !slow && !paused {
		return nil
	}
	m := info("the sampler ran at %s of %s Hz, and paused for up to %s",
		text.Number(num(sampler.HzAchieved)), text.Cores(target), text.Seconds(longestGap))
	return m.cite(sampler.HzAchieved, sampler.MaxGapMS)
}

func checkEnergyCounter(_ *Subject, c card) *Match {
	ratio := num(c.EnergyCounterRatio)
	holds := ratio < 0.75 || ratio > 1.33
	m := warning("%s's energy counter gave %s of what its power gauge implies", c, text.Percent(ratio))
	return m.cite(c.EnergyCounterRatio).when(holds)
}
