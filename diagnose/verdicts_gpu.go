package diagnose

import "github.com/scope/scope/internal/text"

var gpuVerdicts = []Rule{{
	ID: "gpu_throttled", Kind: Verdict, Title: "limited by a throttled GPU",
	Doc:       "A busy card lowered its clocks for heat, its power cap, or a hardware brake.",
	Threshold: "The card was busy for half of the time. It was slowed for a quarter of the time by heat or the brake, or for half by a power cap that it was within 10% of.",
	Advice:    "check the card's cooling and power supply, or raise its power limit",
	Check:     anyCard(checkCardThrottled),
}, {
	ID: "gpu_imbalance", Kind: Verdict, Title: "limited by one GPU of several",
	Doc:       "One of the cards in use was busy while another had time to spare.",
	Threshold: "One card's utilization was 80% or more, and another's was over 25 points lower.",
	Advice:    "move layers or requests from the busiest card to the others",
	Check:     checkCardImbalance,
}, {
	ID: "gpu", Kind: Verdict, Title: "limited by the GPU",
	Doc:       "A card that this process uses had a kernel running nearly all the time.",
	Threshold: "Its utilization was 85% or more. Steps leave small gaps even when the host keeps up.",
	Advice:    "batch more requests, quantize the model, or use a faster card",
	Check:     anyCard(checkCardFull),
}, {
	ID: "gpu_waits_for_host", Kind: Verdict, Title: "the GPU waits for the host",
	Doc:       "A card was at work but far from busy, while a host thread was busy: launching kernels, sampling, or running layers that did not fit.",
	Threshold: "The busiest card's utilization was 3% to 60%, and 0.75 cores were busy. On a card that was in use before the run, under 30% counts only if the process held 512 MiB there, since a desktop alone gives that much.",
	Advice:    "put every layer on the card, batch requests, or use CUDA graphs",
	Check:     checkCardWaits,
}}

func checkCardThrottled(_ *Subject, c card) *Match {
	causes := []struct {
		share  *float64
		least  float64
		what   string
		advice string
	}{
		{c.Throttle.ThermalShare, 0.25, "heat", "improve the card's cooling"},
		{c.Throttle.HardwareShare, 0.25, "a hardware brake", "check the card's power supply and cables"},
		{c.Throttle.PowerCapShare, 0.5, "its power cap", "raise the power limit (nvidia-smi -pl) if it is below the card's maximum"},
	}
	for _, cause := range causes {
		slowed := num(cause.share)
		if slowed >= cause.least && utilization(c) >= 0.5 {
			m := match(max(slowed, 0.5), "%s was slowed by %s for %s of the time", c, cause.what, text.Percent(slowed))
			m.Advice = cause.advice
			return m.cite(cause.share, c.UtilizationMean, c.SMClockMeanMHz)
		}
	}
	return nil
}

func checkCardImbalance(s *Subject) *Match {
	least, most := s.extremes(utilization)
	if most == nil {
		return nil
	}
	high := utilization(*most)
	low := utilization(*least)
	return match(high-low, "%s was busy for %s of the time, and %s for %s", most, text.Percent(high), least, text.Percent(low)).
		cite(most.UtilizationMean, least.UtilizationMean).
		when(high >= 0.8 && high-low > 0.25)
}

func checkCardFull(_ *Subject, c card) *Match {
	m := match(plain, "%s was busy for %s of the time", c, text.Percent(utilization(c)))
	if c.DRAMActivityMean != nil {
		m.Detail += ", using " + text.Percent(*c.DRAMActivityMean) + " of its memory bandwidth"
	}
	return m.cite(c.UtilizationMean, c.DRAMActivityMean).when(utilization(c) >= 0.85)
}

func checkCardWaits(s *Subject) *Match {
	c := s.busiestCard()
	if c == nil {
		return nil
	}
	busyCores, _ := s.cores()
	busy := utilization(*c)
	// An engine may open a desktop's card and then run on the CPU. It is listed
	// there, but the little work that the card does is the desktop's.
	onlyOpened := c.device.InUse && busy < atWork && num(c.wholeRun.ProcessMemoryPeakBytes) < leastModel
	return match(plain, "%s was busy for %s of the time, while %s cores were", c, text.Percent(busy), text.Cores(busyCores)).
		cite(c.UtilizationMean, s.Group.CPU.CoresMean).
		when(busy >= 0.03 && busy <= hardAtWork && busyCores >= 0.75 && !onlyOpened)
}
