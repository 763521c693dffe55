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

// requestTable has the counts and the distributions of all requests.
func (r *Run) requestTable() summary.Table {
	all := r.Throughput
	if all == nil {
		return summary.Table{}
	}
	t := summary.Table{
		Title:  "Requests",
		Header: []string{"ms", "count", "mean", "p50", "p90", "p99", "max"},
	}
	lines := []string{outcomesLine(all.Requests), errorsLine(all.Errors), promptLine(all), outputLine(all), goodputLine(all.Goodput)}
	t.Before = slices.DeleteFunc(lines, func(line string) bool { return line == "" })

	addRow := func(name string, d *Dist) {
		if d != nil {
			t.Rows = append(t.Rows, []string{
				name, text.Whole(d.Count), text.Number(d.Mean), text.Number(d.P50), text.Number(d.P90), text.Number(d.P99), text.Number(d.Max),
			})
		}
	}
	addRow("TTFT", all.TTFTMS)
	addRow("  in the queue", all.QueueMS)
	addRow("  in prefill", all.PrefillMS)
	addRow("  added here", all.AddedMS)
	// The first answer token is the first token, unless the model reasons before it answers.
	if all.TTFOMS != nil && all.TTFTMS != nil && *all.TTFOMS != *all.TTFTMS {
		addRow("TTFO", all.TTFOMS)
	}
	addRow("ITL", all.ITLMS)
	addRow("TPOT", all.TPOTMS)
	addRow("latency", all.LatencyMS)
	addRow("gave up after", all.AbandonedMS)
	return t
}

func outcomesLine(n Requests) string {
	line := fmt.Sprintf("requests: %d ok", n.OK)
	addCount := func(count int64, outcome string) {
		if count > 0 {
			line += fmt.Sprintf(", %d %s", count, outcome)
		}
	}
	addCount(n.Failed, "failed")
	addCount(n.Cancelled, "cancelled")
	addCount(n.Empty, "empty")
	addCount(n.Warmup, "warm-up")
	addCount(n.Open, "open")
	return line
}

// errorsLine lists the kinds of error, the most frequent first.
func errorsLine(counts map[string]int64) string {
	if len(counts) == 0 {
		return ""
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, kind := range kinds {
		parts = append(parts, fmt.Sprintf("%d × %s", counts[kind], kind))
	}
	return "errors: " + text.List(parts)
}

// promptLine is shown only if some of the prompts were cached, which changes what TTFT means.
func promptLine(t *Throughput) string {
	if t.PromptTokens == nil || orZero(t.CachedTokens) == 0 {
		return ""
	}
	return fmt.Sprintf("prompts: %s, of which %d cached", text.Count(*t.PromptTokens, "token"), *t.CachedTokens)
}

func outputLine(t *Throughput) string {
	if t.OutputTokensPerS == nil {
		return ""
	}
	line := "output: " + text.Count(t.OutputTokens, "token")
	if reasoning := orZero(t.ReasoningTokens); reasoning > 0 {
		line += fmt.Sprintf(" (%d of reasoning)", reasoning)
	}
	line += fmt.Sprintf(" at %s tokens/s", text.Number(*t.OutputTokensPerS))
	if t.DecodeTokensPerS != nil {
		line += fmt.Sprintf("; a stream decodes at %s tokens/s", text.Number(*t.DecodeTokensPerS))
	}
	return line
}

func goodputLine(g *Goodput) string {
	if g == nil {
		return ""
	}
	return fmt.Sprintf("goodput: %s requests/s; %s met the limits", text.Number(g.RequestsPerS), text.Percent(g.Share))
}

// subsetTable sets the recent requests and a gateway's upstream calls beside all requests.
func (r *Run) subsetTable() summary.Table {
	t := newSubsetTable("Subsets", "requests")
	addSubset(&t, "all", r.Throughput)
	if r.Recent != nil {
		addSubset(&t, "last "+text.Seconds(r.Recent.WindowS), r.Recent.Throughput)
	}
	addSubset(&t, "upstream", r.Upstream)
	if len(t.Rows) < 2 {
		return summary.Table{}
	}
	return t
}

// attrTables splits the requests by each attribute, or by the one that was asked for.
func (r *Run) attrTables(opts summary.Options) []summary.Table {
	splits := maps.Clone(r.Attrs)
	if splits == nil {
		splits = map[string]map[string]*Throughput{}
	}
	// scopehttp gives a request its model both as a label and as an attribute.
	repeatsModel := maps.EqualFunc(r.Labels, r.Attrs["model"], func(a, b *Throughput) bool { return a != nil && b != nil && a.Requests == b.Requests })
	if splits[summary.Labels] == nil && (!repeatsModel || opts.By == summary.Labels) {
		splits[summary.Labels] = r.Labels
	}

	if opts.By != "" {
		return []summary.Table{attrTable(opts.By, splits[opts.By], len(splits[opts.By]))}
	}
	var tables []summary.Table
	for _, key := range slices.Sorted(maps.Keys(splits)) {
		// A single value would only repeat the figures of all requests.
		if len(splits[key]) > 1 {
			tables = append(tables, attrTable(key, splits[key], opts.Rows/2))
		}
	}
	return tables
}

// attrTable lists an attribute's values, those with the most requests first.
func attrTable(key string, values map[string]*Throughput, limit int) summary.Table {
	ended := func(value string) int64 {
		n := orZero(values[value]).Requests
		return n.OK + n.Failed + n.Cancelled + n.Empty
	}
	names := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(ended(b), ended(a)), cmp.Compare(a, b))
	})

	t := newSubsetTable("By "+key, key)
	anyLate := false
	for _, name := range firstOf(names, limit) {
		shown := name
		if orZero(values[name]).MissedAtMost > 0 {
			shown += " +"
			anyLate = true
		}
		addSubset(&t, shown, values[name])
	}
	if rest := len(names) - limit; rest > 0 {
		t.After = append(t.After, fmt.Sprintf("and %s: see scope report --by %s", text.Count(rest, "more value"), key))
	}
	if anyLate {
		t.After = append(t.After, "+ some of its earlier requests may be counted under "+Other)
	}
	return t
}

func newSubsetTable(title, firstColumn string) summary.Table {
	return summary.Table{
		Title:  title,
		Header: []string{firstColumn, "ok", "failed", "cancelled", "prompt tokens", "tokens/s", "TTFT ms p50 / p99", "ITL ms p50 / p99"},
	}
}

func addSubset(t *summary.Table, name string, subset *Throughput) {
	if subset == nil {
		return
	}
	percentiles := func(d Dist) string { return text.Number(d.P50) + " / " + text.Number(d.P99) }
	t.Rows = append(t.Rows, []string{
		name,
		text.Whole(subset.Requests.OK),
		text.Whole(subset.Requests.Failed),
		text.Whole(subset.Requests.Cancelled),
		text.Or(subset.PromptTokens, text.Whole),
		text.Or(subset.OutputTokensPerS, text.Number),
		text.Or(subset.TTFTMS, percentiles),
		text.Or(subset.ITLMS, percentiles),
	})
}

// slowestTable lists single requests. A run of only a few needs no such list.
func (r *Run) slowestTable(limit int) summary.Table {
	shown := limit / 4
	if len(r.Slowest) <= summary.Brief/4 {
		return summary.Table{}
	}
	t := summary.Table{
		Title:  "Slowest requests",
		Header: []string{"slowest", "at", "outcome", "latency ms", "TTFT ms", "worst gap ms", "prompt", "output", "attributes"},
	}
	for _, request := range firstOf(r.Slowest, shown) {
		figures := request.toJSON()
		t.Rows = append(t.Rows, []string{
			cmp.Or(request.ID, text.Absent),
			r.moment(*figures.StartS),
			strings.TrimSpace(request.Outcome + " " + request.ErrorKind),
			text.Number(figures.LatencyMS),
			text.Or(figures.TTFTMS, text.Number),
			text.Or(figures.WorstGapMS, text.Number),
			text.Or(measuredIf(request.PromptTokens > 0, request.PromptTokens), text.Whole),
			text.Or(figures.OutputTokens, text.Whole),
			cmp.Or(request.Attrs.String(), text.Absent),
		})
	}
	return t
}
