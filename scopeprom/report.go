package scopeprom

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope"
	"github.com/scope/scope/profile"
)

var (
	openRequests = describe("scope_open_requests", "Requests that have not ended.")
	outputTokens = describe("scope_output_tokens_total", "Output tokens, those of open requests included.")
	promptTokens = describe("scope_prompt_tokens_total", "Prompt tokens, where they were given.")
	stalls       = describe("scope_stalls_total", "Gaps between tokens far above their stream's usual one.")
	phases       = describe("scope_phases_total", "Phases begun.", "group")
	phaseTime    = describe("scope_phase_seconds_total", "Time with a phase of the group open.", "group")
	phaseTokens  = describe("scope_phase_tokens_total", "Tokens given to the group's phases.", "group")
	peak         = describe("scope_resident_peak_bytes", "Most resident memory while the group was open.", "group")
	gpuMemory    = describe("scope_gpu_memory_bytes", "Memory in use on the card.", "uuid")
	gpuPeak      = describe("scope_gpu_memory_peak_bytes", "Most memory in use on the card.", "uuid")
	verdict      = describe("scope_verdict_info", "What limited the group.", "group", "cause")
	finding      = describe("scope_finding_info", "A rule that holds for the run.", "rule", "severity")

	reportDescs = []*prometheus.Desc{
		openRequests, outputTokens, promptTokens, stalls, phases, phaseTime, phaseTokens,
		peak, gpuMemory, gpuPeak, verdict, finding,
	}
)

// reportMetrics are the metrics that come from the profile's report.
type reportMetrics struct {
	profile *scope.Profile

	mu sync.Mutex
	// highest is the most that each counter has been. A total in the report can
	// fall, as when an engine's own count takes back chunks that were counted.
	// Prometheus would take that for a restart, and count the whole total again.
	highest map[counterID]float64
}

// A counterID is a counter, and the group that it is for if it has one.
type counterID struct {
	desc  *prometheus.Desc
	group string
}

func newReportMetrics(p *scope.Profile) *reportMetrics {
	return &reportMetrics{profile: p, highest: map[counterID]float64{}}
}

func (m *reportMetrics) collect(out *scrape) {
	m.mu.Lock()
	defer m.mu.Unlock()
	run := m.profile.Report()
	if run.Status == "" {
		return // The profile is switched off.
	}
	m.raiseCounters(run)
	for id, value := range m.highest {
		if id.group == "" {
			out.counter(id.desc, value)
		} else {
			out.counter(id.desc, value, id.group)
		}
	}
	addGauges(out, run)
	addDiagnosis(out, run)
}

func (m *reportMetrics) raiseCounters(run *profile.Run) {
	raise := func(desc *prometheus.Desc, group string, value float64) {
		id := counterID{desc, group}
		m.highest[id] = max(m.highest[id], value)
	}
	if t := run.Throughput; t != nil {
		raise(outputTokens, "", float64(t.OutputTokens))
		raise(stalls, "", float64(t.Stalls))
		if t.PromptTokens != nil {
			raise(promptTokens, "", float64(*t.PromptTokens))
		}
	}
	for name, g := range run.Groups {
		raise(phases, name, float64(g.Count))
		raise(phaseTime, name, g.WallS)
		if g.Tokens != nil {
			raise(phaseTokens, name, float64(*g.Tokens))
		}
	}
}

func addGauges(out *scrape, run *profile.Run) {
	if run.Throughput != nil {
		out.gauge(openRequests, &run.Throughput.Requests.Open)
	}
	for _, name := range append(run.GroupNames(), profile.TotalName) {
		out.gauge(peak, run.Group(name).Memory.RSSPeakBytes, name)
	}
	for _, card := range run.Total.GPUs {
		out.gauge(gpuMemory, card.MemoryEndBytes, card.UUID)
		out.gauge(gpuPeak, card.MemoryPeakBytes, card.UUID)
	}
}

// addDiagnosis adds series whose value is always 1, and whose labels say something.
func addDiagnosis(out *scrape, run *profile.Run) {
	one := int64(1)
	for group, v := range run.Diagnosis.Verdicts {
		out.gauge(verdict, &one, group, v.Cause)
	}
	// A rule can hold for several groups. The most severe finding comes first.
	sent := map[string]bool{}
	for _, f := range run.Diagnosis.Findings {
		if !sent[f.Rule] {
			sent[f.Rule] = true
			out.gauge(finding, &one, f.Rule, string(f.Severity))
		}
	}
}
