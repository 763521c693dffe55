package analyze

import (
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// tenHzScript starts a script whose fast lane reads ten times a second.
func tenHzScript() *script {
	s := newScript()
	testenv.Check(s.fold.Add(profile.Record{Header: &profile.Header{FastHz: 10}}))
	return s
}

// stallOf reports a gap between two moments, in a stream whose usual gap is 20 ms.
func (s *script) stallOf(fromMS, toMS int64) *script {
	return s.requests(profile.Batch{Gaps: []profile.Gap{{From: fromMS * 1e6, To: toMS * 1e6, Usual: 20e6}}})
}

// steadyCounters ticks every 100 ms for 2 s. Each counter rises at a rate of its own.
func steadyCounters(s *script) *script {
	for ms := 0.0; ms <= 2000; ms += 100 {
		s.at(ms).tick(profile.Tick{Paced: true}, hostValues{
			series.CPU: 0.9e6 * ms, series.SystemCPU: 0.8e6 * ms, series.GCCPU: 0.7e6 * ms,
			series.Throttled: 0.6e6 * ms, series.RunQueue: 0.5e6 * ms, series.OtherCPU: 0.4e6 * ms,
			series.MinorFaults: 3 * ms, series.MajorFaults: 2 * ms, series.Read: 1000 * ms,
		})
	}
	return s
}

func TestStallGetsWhatWasMeasuredInIt(t *testing.T) {
	stall := steadyCounters(tenHzScript()).stallOf(1050, 1450).run().Diagnosis.Stalls[0]
	if stall.AtS != 1.05 || stall.GapMS != 400 || stall.UsualMS != 20 {
		t.Errorf("got %+v", stall)
	}
	d := stall.During
	testenv.Near(t, "CPU time", d.CPUMS, 0.9*400, 1e-6)
	testenv.Near(t, "the kernel's", d.SystemMS, 0.8*400, 1e-6)
	testenv.Near(t, "minor faults", d.MinorFaults, 3*400, 0)
	testenv.Near(t, "major faults", d.MajorFaults, 2*400, 0)
	testenv.Near(t, "bytes read", d.ReadBytes, 1000*400, 0)
	testenv.Near(t, "the sampler's delay", d.SamplerGapMS, 0, 0)
	// These are taken between the readings around the gap, which are 500 ms apart.
	testenv.Near(t, "the collector's time", d.GCMS, 0.7*500, 1e-6)
	testenv.Near(t, "throttling", d.ThrottledMS, 0.6*500, 1e-6)
	testenv.Near(t, "the wait for a core", d.RunQueueMS, 0.5*500, 1e-6)
	testenv.Near(t, "others' CPU time", d.OtherCPUMS, 0.4*500, 1e-6)
	testenv.Absent(t, "a card's throttling", d.GPUThrottledMS)
}

func TestACounterThatJumpsExplainsNoStall(t *testing.T) {
	s := tenHzScript()
	testenv.Check(s.fold.Add(profile.Record{Host: &profile.Host{CPUCount: ptr(int64(2))}}))
	for ms := 0.0; ms <= 2000; ms += 100 {
		others := 0.4e6 * ms
		if ms > 1200 {
			others += 3600e9 // An hour of CPU time cannot pass in 100 ms.
		}
		s.at(ms).tick(profile.Tick{Paced: true}, hostValues{series.OtherCPU: others})
	}
	testenv.Absent(t, "others' CPU time", s.stallOf(1050, 1450).run().Diagnosis.Stalls[0].During.OtherCPUMS)
}

func TestStallOfUnderTwoTicksHasNoFastReadings(t *testing.T) {
	d := steadyCounters(tenHzScript()).stallOf(1000, 1190).run().Diagnosis.Stalls[0].During
	testenv.Absent(t, "CPU time", d.CPUMS)
	testenv.Near(t, "throttling", d.ThrottledMS, 0.6*200, 1e-6)
}

func TestStallSeesTheSamplerStop(t *testing.T) {
	s := tenHzScript()
	// The tick after 200 ms is under a period late, and the one after 390 ms is 510 ms late.
	for _, ms := range []float64{100, 200, 390, 1000, 1100} {
		s.at(ms).tick(profile.Tick{Paced: true}, nil)
	}
	testenv.Near(t, "the sampler's delay", s.stallOf(100, 1100).run().Diagnosis.Stalls[0].During.SamplerGapMS, 510, 1e-6)
}

func TestStallSeesAnyCardSlowed(t *testing.T) {
	s := tenHzScript()
	read := func(ms float64, card string, hot, braked float64) {
		s.at(ms).readFrom(series.GPUPrefix+card, hostValues{series.Overheated: hot, series.Braked: braked})
	}
	read(0, "a", 0, 0)
	read(100, "a", 1, 0)
	read(200, "b", 0, 1)
	read(300, "a", 0, 0)
	read(450, "b", 0, 0)
	read(1000, "a", 0, 0)
	testenv.Near(t, "the time slowed", s.stallOf(0, 1000).run().Diagnosis.Stalls[0].During.GPUThrottledMS, 350, 1e-6)
}

func TestStallKeepsItsReadingsOnceTheyHaveBeenThinned(t *testing.T) {
	s := tenHzScript()
	s.read(hostValues{series.CPU: 0})
	s.at(500).read(hostValues{series.CPU: 500e6}).stallOf(0, 500)
	s.at(600).read(hostValues{series.CPU: 500e6, series.Processes: 1})
	for i := range 10 * maxPoints {
		s.at(float64(700 + i*100)).read(hostValues{series.CPU: 500e6 + float64(i)})
	}
	testenv.Near(t, "CPU time", s.run().Diagnosis.Stalls[0].During.CPUMS, 500, 1e-6)
}

// The gap is from 1,000 to 1,400 ms.
func TestStallNamesTheGroupThatIntruded(t *testing.T) {
	type openFor struct {
		group    string
		from, to float64 // a group that stays open has no end
	}
	for name, c := range map[string]struct {
		phases []openFor
		want   string
		ms     float64
	}{
		"one that fills it":              {[]openFor{{"prefill", 1010, 1390}}, "prefill", 380},
		"one that began just before":     {[]openFor{{"prefill", 970, 1300}}, "prefill", 300},
		"the longest of two":             {[]openFor{{"a", 1000, 1100}, {"b", 1100, 1350}, {"c", 1350, 1400}}, "b", 250},
		"one in several steps":           {[]openFor{{"a", 1000, 1100}, {"b", 1100, 1250}, {"a", 1250, 1350}}, "a", 200},
		"one that is still open":         {[]openFor{{"prefill", 1100, 0}}, "prefill", 300},
		"one that began long before":     {[]openFor{{"decode", 950, 1400}}, "", 0},
		"the stream's own brief phases":  {[]openFor{{"step", 980, 999}, {"step", 1000, 1200}, {"step", 1200, 1400}}, "", 0},
		"one that ran a while ago, too":  {[]openFor{{"prefill", 900, 950}, {"prefill", 1000, 1400}}, "prefill", 400},
		"one too brief to be remembered": {[]openFor{{"a", 1100, 1104}}, "", 0},
		"one that ended long after":      {[]openFor{{"decode", 1000, 1450}}, "", 0},
	} {
		s := tenHzScript()
		for _, p := range c.phases {
			s.at(p.from).begin(p.group).read(nil)
			if p.to > 0 {
				s.at(p.to).end(p.group).read(nil)
				// A recorder lists a group only in the ticks in which it changed.
				delete(s.groups, p.group)
			}
		}
		s.at(max(float64(s.now)/1e6, 1410))
		d := s.stallOf(1000, 1400).run().Diagnosis.Stalls[0].During
		if d.Phase != c.want || (d.PhaseMS == nil) != (c.want == "") || (d.PhaseMS != nil && *d.PhaseMS != c.ms) {
			t.Errorf("%s: got %q, want %q for %v ms", name, d.Phase, c.want, c.ms)
		}
	}
}

func TestOnlyTheLongestStallsAreListed(t *testing.T) {
	s := tenHzScript()
	for i := range int64(20) {
		s.stallOf(1000*i, 1000*i+100+i).stallOf(1000*i+1, 1000*i+100)
	}
	stalls := s.run().Diagnosis.Stalls
	if len(stalls) != 8 || stalls[0].GapMS != 119 || stalls[7].GapMS != 112 {
		t.Errorf("got %+v", stalls)
	}
}
