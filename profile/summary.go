package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

func init() {
	summary.Of = func(run any, rows int) *summary.Summary { return run.(*Run).summary(rows) }
}

// String returns the summary that "scope report" prints: verdicts first, then
// findings, figures and notes. It is for people, and its layout may change.
func (r *Run) String() string {
	if r == nil {
		return "no run"
	}
	return r.summary(summary.Brief).String()
}

func (r *Run) summary(rows int) *summary.Summary {
	names := r.longestGroups(rows)
	s := &summary.Summary{
		Heading: r.heading(), Verdicts: r.verdicts(r.longestGroups(summary.Brief)),
		Findings: r.findings(), Stalls: r.stalls(), Notes: r.Notes,
	}
	for _, t := range []summary.Table{
		r.rankTable(rows), r.groupTable(names), r.gpuTable(names), r.hotspotTable(names), r.requestTable(), r.subsetTable(rows),
	} {
		s.Add(t)
	}
	return s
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

// longestGroups returns at most n groups, then "total".
func (r *Run) longestGroups(n int) []string {
	names := r.GroupNames()
	if len(names) > n {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(r.Groups[b].WallS, r.Groups[a].WallS) })
		names = names[:n]
	}
	return append(names, TotalName)
}

func (r *Run) heading() summary.Item {
	title := fmt.Sprintf("%s: %s", cmp.Or(r.Label, "run"), cmp.Or(r.Status, "off"))
	if r.DurationS > 0 {
		title += ", " + text.Seconds(r.DurationS)
	}
	if h := r.Host; len(r.Ranks) > 0 {
		title += " over " + text.Count(len(r.Ranks), "rank")
	} else if h.CPULimitCores != nil && h.MemoryLimitBytes != nil {
		title += fmt.Sprintf(" with %s cores and %s", text.Cores(*h.CPULimitCores), text.Bytes(*h.MemoryLimitBytes))
	}
	var open []string
	for _, phase := range r.Phases {
		if phase.Unfinished && !slices.Contains(open, phase.Name) {
			open = append(open, phase.Name)
		}
	}
	item := summary.NewItem(title, r.Error, r.Window.line())
	if item.Tone = string(r.Status); len(open) > 0 && r.Status != StatusOK {
		item.Lines = append(item.Lines, "open: "+text.List(open))
	}
	return item
}

// verdicts leaves out what says nothing beside another line: the whole run's
// mixture of phases, and advice that was just given.
func (r *Run) verdicts(names []string) (items []summary.Item) {
	var brief []string
	advised := map[string]bool{}
	for _, name := range names {
		v, ok := r.Diagnosis.Verdicts[name]
		switch {
		case !ok, name == TotalName && len(names) > 1 && (v.Cause == "unknown" || v.Cause == "too_short" || advised[v.Advice]):
		case v.Cause == "too_short":
			brief = append(brief, name)
		default:
			item := summary.NewItem(name+": "+v.Summary, v.Detail)
			if item.Group = name; !advised[v.Advice] && v.Advice != "" {
				item.Lines = append(item.Lines, v.Advice)
			}
			items, advised[v.Advice] = append(items, item), true
		}
	}
	if len(brief) > 0 {
		items = append(items, summary.NewItem(text.List(brief)+": too short to judge"))
	}
	return items
}

func (r *Run) findings() (items []summary.Item) {
	for _, f := range r.Diagnosis.Findings {
		item := summary.NewItem(fmt.Sprintf("%s: %s", f.Severity, f.Rule), f.Summary, f.Advice)
		if item.Tone = string(f.Severity); f.Group != TotalName {
			item.Head += " in " + f.Group
		}
		items = append(items, item)
	}
	return items
}

func (r *Run) stalls() (items []summary.Item) {
	const shown = 3
	for _, s := range r.Diagnosis.Stalls[:min(len(r.Diagnosis.Stalls), shown)] {
		items = append(items, summary.NewItem(fmt.Sprintf("stall of %s at %s: %s", text.Seconds(s.GapMS/1e3), text.Seconds(s.AtS), s.Cause), s.Detail))
	}
	return items
}
