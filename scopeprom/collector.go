// Package scopeprom exposes a profile to Prometheus.
//
//	prometheus.MustRegister(scopeprom.NewCollector(p))
//
// The histograms of requests have the names and buckets of OpenTelemetry's
// GenAI conventions, and hold successful requests only. A figure that was not
// measured has no series.
package scopeprom

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope"
	"github.com/scope/scope/profile"
)

// NewCollector returns a collector that reads p's report at each scrape. The
// series of requests carry their label, by default the model, as "label".
func NewCollector(p *scope.Profile) prometheus.Collector {
	return &collector{profile: p, highest: map[*prometheus.Desc]float64{}}
}

type collector struct {
	profile *scope.Profile
	mu      sync.Mutex
	highest map[*prometheus.Desc]float64
}

var all []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	all = append(all, prometheus.NewDesc(name, help, labels, nil))
	return all[len(all)-1]
}

var (
	requests     = describe("scope_requests_total", "Requests that have ended, by outcome.", "label", "outcome")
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
)

type histogram struct {
	desc   *prometheus.Desc
	bounds []float64
	of     func(*profile.Tally) *profile.Sketch
}

var histograms = []histogram{
	{describe("gen_ai_server_request_duration_seconds", "From a request's start to its end.", "label"),
		durationBounds, func(t *profile.Tally) *profile.Sketch { return &t.Latency }},
	{describe("gen_ai_server_time_to_first_token_seconds", "From a request's start to its first token.", "label"),
		firstTokenBounds, func(t *profile.Tally) *profile.Sketch { return &t.TTFT }},
	{describe("gen_ai_server_time_per_output_token_seconds", "A request's time for each token after its first chunk.", "label"),
		perTokenBounds, func(t *profile.Tally) *profile.Sketch { return &t.TPOT }},
	{describe("scope_inter_token_latency_seconds", "Every gap between two chunks.", "label"),
		perTokenBounds, func(t *profile.Tally) *profile.Sketch { return &t.ITL }},
}

func (*collector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range all {
		to <- desc
	}
}

func (c *collector) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	run, s := c.profile.Report(), scrape{to, c.highest}
	if run.Status == "" {
		return // it is switched off
	}
	if t := run.Throughput; t != nil {
		s.gauge(openRequests, &t.Requests.Open)
		// An engine's own count can take back chunks that were counted.
		s.send(prometheus.NewConstMetric(outputTokens, prometheus.CounterValue, s.rising(outputTokens, float64(t.OutputTokens))))
		s.counter(promptTokens, t.PromptTokens)
		s.counter(stalls, &t.Stalls)
		s.requests(run.Sums)
	}
	for name, g := range run.Groups {
		s.counter(phases, &g.Count, name)
		s.counter(phaseTokens, g.Tokens, name)
		s.send(prometheus.NewConstMetric(phaseTime, prometheus.CounterValue, g.WallS, name))
	}
	one := int64(1)
	for _, name := range append(run.GroupNames(), profile.TotalName) {
		s.gauge(peak, run.Group(name).Memory.RSSPeakBytes, name)
		s.gauge(verdict, &one, name, run.Diagnosis.Verdicts[name].Cause)
	}
	for _, card := range run.Total.GPUs {
		s.gauge(gpuMemory, card.MemoryEndBytes, card.UUID)
		s.gauge(gpuPeak, card.MemoryPeakBytes, card.UUID)
	}
	sent := map[string]bool{}
	for _, f := range run.Diagnosis.Findings {
		if !sent[f.Rule] {
			s.gauge(finding, &one, f.Rule, string(f.Severity))
			sent[f.Rule] = true
		}
	}
}
