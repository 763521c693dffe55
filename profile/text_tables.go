package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
)

func (p *printer) groups(r *Run, names []string) {
	if r.DurationS == 0 {
		return
	}
	var rows [][]string
	sampled := false
	for _, name := range names {
		g := r.Group(name)
		m, mark := &g.Memory, ""
		if m.RSSPeakExact != nil && !*m.RSSPeakExact {
			mark, sampled = "~", true
		}
		pss := text.Absent
		if m.ChildrenPeakBytes != nil { // alone, a process shares little
			pss = text.Or(m.PSSPeakBytes, text.Bytes)
		}
		rows = append(rows, []string{
			name, fmt.Sprint(g.Count), text.Seconds(g.WallS), text.Or(g.Tokens, text.Whole), text.Or(g.TokensPerS, text.Number),
			mark + text.Or(m.RSSPeakBytes, text.Bytes), pss, text.Or(m.HeapPeakBytes, text.Bytes), text.Or(g.CPU.CoresMean, text.Cores),
		})
	}
	p.table([]string{"group", "count", "wall", "tokens", "tokens/s", "peak RSS", "peak PSS", "Go heap", "cores"}, rows)
	if more := len(r.Groups) + 1 - len(names); more > 0 {
		p.line("and %s, in run.json", text.Count(more, "shorter group"))
	}
	if sampled {
		p.line("~ sampled: a brief spike could have been higher")
	}
}

func (p *printer) gpus(r *Run, names []string) {
	var rows [][]string
	for _, d := range r.Devices {
		for _, name := range names {
			for _, g := range r.Group(name).GPUs {
				if g.UUID == d.UUID {
					rows = append(rows, []string{
						fmt.Sprint(d.Index, " ", d.Name), name, text.Or(g.MemoryPeakBytes, text.Bytes), text.Or(g.MemoryRiseBytes, text.Bytes),
						text.Or(g.ProcessMemoryPeakBytes, text.Bytes), text.Or(g.UtilizationMean, text.Percent),
						text.Or(g.PowerMeanW, text.Number), text.Or(g.EnergyJ, text.Number), text.Or(g.JoulesPerToken, text.Number),
					})
				}
			}
		}
	}
	p.table([]string{"GPU", "group", "peak memory", "rise", "ours", "busy", "watts", "joules", "J/token"}, rows)
}

func (p *printer) hotspots(r *Run, names []string) {
	var rows [][]string
	for _, name := range names {
		spots := r.Group(name).Hotspots
		for _, h := range spots[:min(len(spots), 3)] {
			rows = append(rows, []string{name, text.Percent(h.Share), text.Clip(h.Function, 80)})
		}
	}
	p.table([]string{"group", "CPU", "function"}, rows)
}

func (p *printer) throughput(t *Throughput) {
	if t == nil {
		return
	}
	p.section()
	n := t.Requests
	counts := []string{fmt.Sprint(n.OK, " ok")}
	for i, count := range []int64{n.Failed, n.Cancelled, n.Empty, n.Warmup, n.Open} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", []string{"failed", "cancelled", "empty", "warm-up", "open"}[i]))
		}
	}
	p.line("requests: %s", strings.Join(counts, ", "))
	if t.OutputTokensPerS != nil {
		line := fmt.Sprintf("output: %s at %s tokens/s", text.Count(t.OutputTokens, "token"), text.Number(*t.OutputTokensPerS))
		if t.DecodeTokensPerS != nil {
			line += fmt.Sprintf("; a stream decodes at %s tokens/s", text.Number(*t.DecodeTokensPerS))
		}
		p.line("%s", line)
	}
	if g := t.Goodput; g != nil {
		p.line("goodput: %s requests/s; %s met the limits", text.Number(g.RequestsPerS), text.Percent(g.Share))
	}
	var rows [][]string
	add := func(name string, d *Dist) {
		if d != nil {
			rows = append(rows, []string{name, fmt.Sprint(d.Count), text.Number(d.Mean), text.Number(d.P50), text.Number(d.P90), text.Number(d.P99), text.Number(d.Max)})
		}
	}
	add("TTFT", t.TTFTMS)
	add("  in the queue", t.QueueMS)
	add("  in prefill", t.PrefillMS)
	add("  added here", t.AddedMS)
	if t.TTFOMS != nil && t.TTFTMS != nil && *t.TTFOMS != *t.TTFTMS {
		add("TTFO", t.TTFOMS)
	}
	add("ITL", t.ITLMS)
	add("TPOT", t.TPOTMS)
	add("latency", t.LatencyMS)
	p.table([]string{"ms", "count", "mean", "p50", "p90", "p99", "max"}, rows)
}

// subsets sets the recent, labelled and upstream requests beside all of them.
func (p *printer) subsets(r *Run) {
	var rows [][]string
	add := func(name string, t *Throughput) {
		if t == nil || len(rows) > maxShown {
			return
		}
		ms := func(d *Dist) string {
			return text.Or(d, func(d Dist) string { return text.Number(d.P50) + " / " + text.Number(d.P99) })
		}
		rows = append(rows, []string{
			name, fmt.Sprint(t.Requests.OK), fmt.Sprint(t.Requests.Failed), text.Or(t.OutputTokensPerS, text.Number), ms(t.TTFTMS), ms(t.ITLMS),
		})
	}
	add("all", r.Throughput)
	if r.Recent != nil {
		add("last "+text.Seconds(r.Recent.WindowS), r.Recent.Throughput)
	}
	add("upstream", r.Upstream)
	if len(r.Labels) > 1 {
		for _, label := range slices.Sorted(maps.Keys(r.Labels)) {
			add(label, r.Labels[label])
		}
	}
	if len(rows) > 1 {
		p.table([]string{"requests", "ok", "failed", "tokens/s", "TTFT ms p50 / p99", "ITL ms p50 / p99"}, rows)
	}
}
