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
	p.hotspots(r, names)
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
