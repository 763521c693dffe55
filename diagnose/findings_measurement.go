package diagnose

import "github.com/scope/scope/internal/text"

// measurementFindings put the measurement itself in doubt.
var measurementFindings = []Rule{{
	ID:        "noisy_machine",
	Doc:       "Other work ran on the same cores, so another run may give other times. It may be a client or server of your own.",
	Threshold: "Other processes and guests took 20% of the machine's cores, for 1 s or more.",
	Advice:    "repeat on a quiet machine before comparing runs",
	Check: func(s *Subject) *Match {
		c := &s.Group.CPU
		others := num(c.OtherCores) + orZero(c.StolenCores)
		return info("other work took %s cores", text.Cores(others)).cite(c.OtherCores, c.StolenCores).
			when(others >= 0.2*num(s.Run.Host.CPUCount) && s.Run.DurationS >= 1)
	},
}, {
	ID:        "sampler_starved",
	Doc:       "The sampler could not keep its rate, so sampled peaks may miss more.",
	Threshold: "Under 70% of its rate over 50 ticks or more, or a gap of 1 s and 10 ticks. Busy goroutines alone cost it about 20%.",
	Advice:    "use exact peaks, or leave a core free",
	Check: func(s *Subject) *Match {
		p := &s.Run.Sampler
		slow := num(p.HzAchieved) < 0.7*p.HzTarget && s.Run.DurationS*p.HzTarget >= 50
		return info("the sampler ran at %s of %s Hz, and paused for up to %s", text.Number(num(p.HzAchieved)), text.Cores(p.HzTarget), text.Seconds(num(p.MaxGapMS)/1e3)).
			cite(p.HzAchieved, p.MaxGapMS).when(slow || num(p.MaxGapMS) >= max(1000, 10000/p.HzTarget))
	},
}, {
	ID:        "energy_inconsistent",
	Doc:       "A card's energy counter and its power gauge disagree, so its energy is left out.",
	Threshold: "A ratio outside 0.75 to 1.33, over 2 s or more.",
	Advice:    "stop other tools that poll the card's energy, and measure longer",
	Check: anyCard(func(_ *Subject, c card) *Match {
		ratio := num(c.EnergyCounterRatio)
		return warning("%s's energy counter gave %s of what its power gauge implies", c, text.Percent(ratio)).cite(c.EnergyCounterRatio).when(ratio < 0.75 || ratio > 1.33)
	}),
}}
