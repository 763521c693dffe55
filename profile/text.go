package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/scope/scope/internal/text"
)

// maxShown is how many groups the summary lists.
const maxShown = 20

// String returns the summary that "scope report" prints: verdicts first, then
// findings, figures and notes. It is for people, and its layout may change.
func (r *Run) String() string {
	if r == nil {
		return "no run"
	}
	var p printer
	names := r.shownGroups()
	p.heading(r)
	p.verdicts(r, names)
	p.findings(r)
	p.groups(r, names)
	p.gpus(r, names)
	p.throughput(r.Throughput)
	p.subsets(r)
	p.section()
	for _, note := range r.Notes {
		p.line("note: %s", note)
	}
	return strings.TrimRight(p.String(), "\n")
}

// GroupNames returns the names of the groups, in the order in which they began.
func (r *Run) GroupNames() []string {
	first := map[string]int{}
	for i, p := range slices.Backward(r.Phases) {
		first[p.Group] = i - len(r.Phases) // negative, so that unlisted groups come last
	}
	return slices.SortedFunc(maps.Keys(r.Groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(first[a], first[b]), cmp.Compare(a, b))
	})
}

// Group returns the named group, the whole run for "total", or nil.
func (r *Run) Group(name string) *Group {
	if name == TotalName {
		return &r.Total
	}
	return r.Groups[name]
}

// shownGroups returns the longest groups, then "total".
func (r *Run) shownGroups() []string {
	names := r.GroupNames()
	if len(names) > maxShown {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.Groups[b].WallS, r.Groups[a].WallS) })
		names = names[:maxShown]
	}
	return append(names, TotalName)
}

// A printer escapes every line, since a run holds users' text.
type printer struct{ strings.Builder }

func (p *printer) line(format string, args ...any) {
	p.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (p *printer) indented(lines ...string) {
	for _, line := range lines {
		if line != "" {
			p.line("  %s", line)
		}
	}
}

func (p *printer) section() {
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteString("\n")
	}
}

// table prints rows under a header, without the columns in which all are absent.
func (p *printer) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.section()
	w := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		var cells []string
		for i, cell := range row {
			if slices.ContainsFunc(rows, func(r []string) bool { return r[i] != text.Absent }) {
				cells = append(cells, text.Printable(cell))
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a strings.Builder takes everything
}

func (p *printer) heading(r *Run) {
	title := fmt.Sprintf("%s: %s", cmp.Or(r.Label, "run"), cmp.Or(r.Status, "off"))
	if r.DurationS > 0 {
		title += ", " + text.Seconds(r.DurationS)
	}
	if h := r.Host; h.CPULimitCores != nil && h.MemoryLimitBytes != nil {
		title += fmt.Sprintf(" with %s cores and %s", text.Cores(*h.CPULimitCores), text.Bytes(*h.MemoryLimitBytes))
	}
	p.line("%s", title)
	p.indented(r.Error)
	var open []string
	for _, phase := range r.Phases {
		if phase.Unfinished && !slices.Contains(open, phase.Name) {
			open = append(open, phase.Name)
		}
	}
	if len(open) > 0 && r.Status != StatusOK {
		p.indented("open: " + text.List(open))
	}
}

// verdicts leaves out what says nothing beside another line: the whole run's
// mixture of phases, and advice that was just given.
func (p *printer) verdicts(r *Run, names []string) {
	p.section()
	var brief []string
	advised := map[string]bool{}
	for _, name := range names {
		v, ok := r.Diagnosis.Verdicts[name]
		switch {
		case !ok, name == TotalName && len(names) > 1 && (v.Cause == "unknown" || v.Cause == "too_short" || advised[v.Advice]):
		case v.Cause == "too_short":
			brief = append(brief, name)
		default:
			p.line("%s: %s", name, v.Summary)
			if p.indented(v.Detail); !advised[v.Advice] {
				p.indented(v.Advice)
			}
			advised[v.Advice] = true
		}
	}
	if len(brief) > 0 {
		p.line("%s: too short to judge", text.List(brief))
	}
}

func (p *printer) findings(r *Run) {
	p.section()
	for _, f := range r.Diagnosis.Findings {
		where := ""
		if f.Group != TotalName {
			where = " in " + f.Group
		}
		p.line("%s: %s%s", f.Severity, f.Rule, where)
		p.indented(f.Summary, f.Advice)
	}
	p.section()
	const shownStalls = 3
	for _, s := range r.Diagnosis.Stalls[:min(len(r.Diagnosis.Stalls), shownStalls)] {
		p.line("stall of %s at %s: %s", text.Seconds(s.GapMS/1e3), text.Seconds(s.AtS), s.Cause)
		p.indented(s.Detail)
	}
}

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
