package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

func init() {
	summary.Of = func(run any, opts summary.Options) *summary.Summary { return run.(*Run).summary(opts) }
}

// String returns the summary that "scope report" prints: verdicts first, then
// findings, figures and notes. It is for people, and its layout may change.
// Times of day are in the local time zone.
func (r *Run) String() string {
	if r == nil {
		return "no run"
	}
	return r.summary(summary.Options{Rows: summary.Brief}).String()
}

// summary decides what a report says, for every layout.
func (r *Run) summary(opts summary.Options) *summary.Summary {
	s := &summary.Summary{
		Heading:  r.heading(),
		Verdicts: r.verdictItems(),
		Findings: r.findingItems(),
		Stalls:   r.stallItems(),
		Notes:    r.Notes,
	}
	groups := r.longestGroups(opts.Rows)
	s.Add(r.rankTable(opts.Rows))
	s.Add(r.groupTable(groups))
	s.Add(r.processTable(opts.Rows))
	s.Add(r.gpuTable(groups))
	s.Add(r.hotspotTable(groups))
	s.Add(r.requestTable())
	s.Add(r.subsetTable())
	for _, table := range r.attrTables(opts) {
		s.Add(table)
	}
	s.Add(r.slowestTable(opts.Rows))
	return s
}

// GroupNames returns the names of the groups, in the order in which they began.
// Groups that began after the list of phases was full come last, by name.
func (r *Run) GroupNames() []string {
	firstPhase := map[string]int{}
	for name := range r.Groups {
		firstPhase[name] = len(r.Phases)
	}
	for i, phase := range slices.Backward(r.Phases) {
		firstPhase[phase.Group] = i
	}
	return slices.SortedFunc(maps.Keys(r.Groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(firstPhase[a], firstPhase[b]), cmp.Compare(a, b))
	})
}

// Group returns the named group, the whole run for "total", or nil.
func (r *Run) Group(name string) *Group {
	if name == TotalName {
		return &r.Total
	}
	return r.Groups[name]
}

// longestGroups returns the names of at most n groups, and then "total".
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
	cores := r.Host.CPULimitCores
	memory := r.Host.MemoryLimitBytes
	switch {
	case len(r.Ranks) > 0:
		title += " over " + text.Count(len(r.Ranks), "rank")
	case cores != nil && memory != nil:
		title += fmt.Sprintf(" with %s cores and %s", text.Cores(*cores), text.Bytes(*memory))
	}

	item := summary.NewItem(title, r.Error, r.coverageLine(), r.Window.line(), r.openPhasesLine())
	item.Tone = string(r.Status)
	return item
}

// coverageLine says which times of day the report covers.
func (r *Run) coverageLine() string {
	if r.StartedAt.IsZero() {
		return ""
	}
	stretch := r.Stretch
	if stretch == nil {
		return text.Period(r.TimeAt(0), r.TimeAt(r.DurationS))
	}
	line := fmt.Sprintf("%s, which is %s to %s into the run", text.Period(stretch.From, stretch.To), text.Offset(stretch.FromS), text.Offset(stretch.ToS))
	if stretch.ResolutionS > 0 {
		line += fmt.Sprintf("; widened to whole summaries of %s, as no finer detail is left", text.Seconds(stretch.ResolutionS))
	}
	return line
}

// openPhasesLine names the phases that were open when a run died, or are open now.
func (r *Run) openPhasesLine() string {
	var open []string
	for _, phase := range r.Phases {
		if phase.Unfinished && !slices.Contains(open, phase.Name) {
			open = append(open, phase.Name)
		}
	}
	if len(open) == 0 || r.Status == StatusOK {
		return ""
	}
	return "open: " + text.List(open)
}

// moment words an offset with its time of day, which is what alerts and logs use.
func (r *Run) moment(offsetS float64) string {
	if r.StartedAt.IsZero() {
		return text.Offset(offsetS)
	}
	layout := time.TimeOnly
	if r.DurationS > 12*time.Hour.Seconds() {
		layout = time.DateTime
	}
	return fmt.Sprintf("%s (%s)", text.Offset(offsetS), r.TimeAt(offsetS).Local().Format(layout))
}

// verdictItems gives each piece of advice once, and puts the groups that were too short on one line.
func (r *Run) verdictItems() []summary.Item {
	var items []summary.Item
	var tooShort []string
	advised := map[string]bool{}
	for _, name := range r.longestGroups(summary.Brief) {
		verdict, judged := r.Diagnosis.Verdicts[name]
		if !judged {
			continue
		}
		// The whole run is a mixture of its groups, so it is shown only if it adds something.
		addsNothing := verdict.Cause == "unknown" || verdict.Cause == "too_short" || advised[verdict.Advice]
		if name == TotalName && len(r.Groups) > 0 && addsNothing {
			continue
		}
		if verdict.Cause == "too_short" {
			tooShort = append(tooShort, name)
			continue
		}

		advice := verdict.Advice
		if advised[advice] {
			advice = ""
		}
		advised[verdict.Advice] = true
		item := summary.NewItem(name+": "+verdict.Summary, verdict.Detail, advice)
		item.Group = name
		items = append(items, item)
	}
	if len(tooShort) > 0 {
		items = append(items, summary.NewItem(text.List(tooShort)+": too short to judge"))
	}
	return items
}

func (r *Run) findingItems() []summary.Item {
	var items []summary.Item
	for _, finding := range r.Diagnosis.Findings {
		head := fmt.Sprintf("%s: %s", finding.Severity, finding.Rule)
		if finding.Group != TotalName {
			head += " in " + finding.Group
		}
		item := summary.NewItem(head, finding.Summary, finding.Advice)
		item.Tone = string(finding.Severity)
		items = append(items, item)
	}
	return items
}

func (r *Run) stallItems() []summary.Item {
	const shown = 3
	var items []summary.Item
	for _, stall := range firstOf(r.Diagnosis.Stalls, shown) {
		head := fmt.Sprintf("stall of %s at %s: %s", text.Seconds(stall.GapMS/1e3), r.moment(stall.AtS), stall.Cause)
		items = append(items, summary.NewItem(head, stall.Detail))
	}
	return items
}

// firstOf returns at most the first n of a list.
func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// leftOut words how many rows a table had no room for. It returns no line if that is none.
func leftOut(rows int, noun string) []string {
	if rows <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("and %s, in run.json", text.Count(rows, noun))}
}
