package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// rankTable always has the slowest.
func (r *Run) rankTable(limit int) summary.Table {
	t := summary.Table{Title: "Ranks", Header: []string{"rank", "host", "status", "duration", "decode tokens/s", "peak RSS", "peak GPU", "verdict"}}
	for i, k := range r.Ranks {
		if k.Slowest {
			t.After = append(t.After, "the slowest is "+k.Name)
		}
		if i < limit || k.Slowest {
			t.Rows = append(t.Rows, []string{
				k.Name, cmp.Or(k.Hostname, text.Absent), string(k.Status), text.Seconds(k.DurationS), text.Or(k.DecodeTokensPerS, text.Number),
				text.Or(k.RSSPeakBytes, text.Bytes), text.Or(k.GPUMemoryPeakBytes, text.Bytes), cmp.Or(k.Cause, text.Absent),
			})
		}
	}
	if more := len(r.Ranks) - len(t.Rows); more > 0 {
		t.After = append(t.After, fmt.Sprintf("and %s, in run.json", text.Count(more, "other rank")))
	}
	return t
}

// groupTable has the verdicts too, where there are more than are put into words.
func (r *Run) groupTable(names []string) (t summary.Table) {
	if r.DurationS == 0 {
		return t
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
		cause := text.Absent
		if len(names) > summary.Brief+1 {
			cause = r.Diagnosis.Verdicts[name].Cause
		}
		rows = append(rows, []string{
			name, fmt.Sprint(g.Count), text.Seconds(g.WallS), text.Or(g.Tokens, text.Whole), text.Or(g.TokensPerS, text.Number),
			mark + text.Or(m.RSSPeakBytes, text.Bytes), pss, text.Or(m.HeapPeakBytes, text.Bytes), text.Or(g.CPU.CoresMean, text.Cores), cause,
		})
	}
	t = summary.Table{Title: "Groups", Header: []string{"group", "count", "wall", "tokens", "tokens/s", "peak RSS", "peak PSS", "Go heap", "cores", "verdict"}, Rows: rows}
	if more := len(r.Groups) + 1 - len(names); more > 0 {
		t.After = append(t.After, fmt.Sprintf("and %s, in run.json", text.Count(more, "shorter group")))
	}
	if sampled {
		t.After = append(t.After, "~ sampled: a brief spike could have been higher")
	}
	return t
}

func (r *Run) gpuTable(names []string) summary.Table {
	if len(names)*len(r.Devices) > 10*summary.Brief {
		names = r.longestGroups(10 * summary.Brief / len(r.Devices))
	}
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
	return summary.Table{Title: "GPUs", Header: []string{"GPU", "group", "peak memory", "rise", "ours", "busy", "watts", "joules", "J/token"}, Rows: rows}
}

func (r *Run) hotspotTable(names []string) summary.Table {
	var rows [][]string
	for _, name := range names {
		spots := r.Group(name).Hotspots
		for _, h := range spots[:min(len(spots), 3)] {
			rows = append(rows, []string{name, text.Percent(h.Share), text.Clip(h.Function, 80)})
		}
	}
	return summary.Table{Title: "Hot spots", Header: []string{"group", "CPU", "function"}, Rows: rows}
}

func (r *Run) requestTable() summary.Table {
	t := r.Throughput
	if t == nil {
		return summary.Table{}
	}
	n := t.Requests
	counts := []string{fmt.Sprint(n.OK, " ok")}
	for i, count := range []int64{n.Failed, n.Cancelled, n.Empty, n.Warmup, n.Open} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", []string{"failed", "cancelled", "empty", "warm-up", "open"}[i]))
		}
	}
	lines := []string{"requests: " + strings.Join(counts, ", ")}
	if t.OutputTokensPerS != nil {
		line := fmt.Sprintf("output: %s at %s tokens/s", text.Count(t.OutputTokens, "token"), text.Number(*t.OutputTokensPerS))
		if t.DecodeTokensPerS != nil {
			line += fmt.Sprintf("; a stream decodes at %s tokens/s", text.Number(*t.DecodeTokensPerS))
		}
		lines = append(lines, line)
	}
	if g := t.Goodput; g != nil {
		lines = append(lines, fmt.Sprintf("goodput: %s requests/s; %s met the limits", text.Number(g.RequestsPerS), text.Percent(g.Share)))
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
	return summary.Table{Title: "Requests", Before: lines, Header: []string{"ms", "count", "mean", "p50", "p90", "p99", "max"}, Rows: rows}
}

// subsetTable sets the recent, labelled and upstream requests beside all of them.
func (r *Run) subsetTable(limit int) summary.Table {
	var rows [][]string
	add := func(name string, t *Throughput) {
		if t == nil || len(rows) > limit {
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
	if len(rows) < 2 {
		return summary.Table{}
	}
	return summary.Table{Title: "Subsets", Header: []string{"requests", "ok", "failed", "tokens/s", "TTFT ms p50 / p99", "ITL ms p50 / p99"}, Rows: rows}
}
