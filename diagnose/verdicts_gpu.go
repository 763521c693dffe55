package diagnose

import "github.com/scope/scope/internal/text"

var gpuVerdicts = []Rule{{
	ID: "gpu_throttled", Kind: Verdict, Title: "limited by a throttled GPU",
	Doc:       "A busy card lowered its clocks for heat, its power cap, or a hardware brake.",
	Threshold: "Busy for half of the time, and slowed for a quarter of it by heat or the brake, or for half by a cap that it was within 10% of.",
	Advice:    "check the card's cooling and power supply, or raise its power limit",
	Check: anyCard(func(_ *Subject, c card) *Match {
		for _, why := range []struct {
			share        *float64
			least        float64
			what, advice string
		}{
			{c.Throttle.ThermalShare, 0.25, "heat", "improve the card's cooling"},
			{c.Throttle.HardwareShare, 0.25, "a hardware brake", "check the card's power supply and cables"},
			{c.Throttle.PowerCapShare, 0.5, "its power cap", "raise the power limit (nvidia-smi -pl) if it is below the card's maximum"},
		} {
			if num(why.share) >= why.least && utilization(c) >= 0.5 {
				m := match(max(*why.share, 0.5), "%s was slowed by %s for %s of the time", c, why.what, text.Percent(*why.share))
				m.Advice = why.advice
				return m.cite(why.share, c.UtilizationMean, c.SMClockMeanMHz)
			}
		}
		return nil
	}),
}, {
	ID: "gpu_imbalance", Kind: Verdict, Title: "limited by one GPU of several",
	Doc:       "One of the cards in use was busy while another had time to spare.",
	Threshold: "One at 80% or more, and another over 25 points lower.",
	Advice:    "move layers or requests from the busiest card to the others",
	Check: func(s *Subject) *Match {
		least, most := s.extremes(utilization)
		if most == nil {
			return nil
		}
		high, low := utilization(*most), utilization(*least)
		return match(high-low, "%s was busy for %s of the time, and %s for %s", most, text.Percent(high), least, text.Percent(low)).
			cite(most.UtilizationMean, least.UtilizationMean).when(high >= 0.8 && high-low > 0.25)
	},
}, {
	ID: "gpu", Kind: Verdict, Title: "limited by the GPU",
	Doc:       "A card that this process uses had a kernel running nearly all the time.",
	Threshold: "Utilization of 85%: steps leave small gaps even when the host keeps up.",
	Advice:    "batch more requests, quantize the model, or use a faster card",
	Check: anyCard(func(_ *Subject, c card) *Match {
		m := match(plain, "%s was busy for %s of the time", c, text.Percent(utilization(c)))
		if c.DRAMActivityMean != nil {
			m.Detail += ", using " + text.Percent(*c.DRAMActivityMean) + " of its memory bandwidth"
		}
		return m.cite(c.UtilizationMean, c.DRAMActivityMean).when(utilization(c) >= 0.85)
	}),
}, {
	ID: "gpu_waits_for_host", Kind: Verdict, Title: "the GPU waits for the host",
	Doc:       "A card was at work but far from busy, while a host thread was: launching kernels, sampling, or running layers that did not fit.",
	Threshold: "The busiest card at 3% to 60%, with 0.75 cores busy. Below that it is not taking part.",
	Advice:    "put every layer on the card, batch requests, or use CUDA graphs",
	Check: func(s *Subject) *Match {
		busy, _ := s.cores()
		c := s.busiestCard()
		if c == nil {
			return nil
		}
		return match(plain, "%s was busy for %s of the time, while %s cores were", c, text.Percent(utilization(*c)), text.Cores(busy)).
			cite(c.UtilizationMean, s.Group.CPU.CoresMean).when(utilization(*c) >= 0.03 && utilization(*c) <= 0.6 && busy >= 0.75)
	},
}}
