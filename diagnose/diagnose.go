// Package diagnose says why a run went as it did.
//
// A [Rule] is a value: an identifier, an explanation, and a function that looks
// at the figures of run.json. [Diagnose] applies a list of them, and is pure. A
// rule that lacks its signal stays silent.
package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// Kind says what question a rule answers.
type Kind int

// The kinds of rule.
const (
	// Finding rules are asked once, about the whole run.
	Finding Kind = iota
	// Verdict rules are asked what limited each group, and the whole run.
	Verdict
	// Stall rules are asked what filled each of the worst token gaps.
	Stall
)

// A Rule recognises one condition.
type Rule struct {
	// ID is the cause or rule in run.json, in lower_snake_case.
	ID   string
	Kind Kind
	// Title is a verdict in a few words: "limited by the CPU quota".
	Title string
	// Doc says what the condition is, and Threshold where the line is drawn and why.
	Doc, Threshold string
	// Advice says what to do, unless a Match has something more particular.
	Advice string
	// Check returns nil unless the condition holds. It must not change the run.
	Check func(*Subject) *Match
}

// A Subject is what a rule is asked about.
type Subject struct {
	Run *profile.Run
	// Name and Group are the group in question, or "total" and the whole run.
	Name  string
	Group *profile.Group
	// Stall is the gap in question, for a stall rule.
	Stall *profile.Stall
}

// A Match is a rule's answer when its condition holds.
type Match struct {
	// Detail gives the evidence as a sentence.
	Detail string
	// Figures are pointers to the numbers in Subject.Run that it rests on.
	Figures []any
	// Share is how much of the time a verdict's cause explains. The largest wins,
	// and others of 0.2 or more become findings.
	Share float64
	// Severity is that of a finding; the default is info.
	Severity profile.Severity
	// Group is what a finding is about; the default is the whole run.
	Group string
	// Advice replaces the rule's own.
	Advice string
}

// Rules returns the built-in rules. Of verdicts with equal shares, the earlier wins.
func Rules() []Rule {
	return slices.Concat(
		memoryVerdicts, schedulerVerdicts, gpuVerdicts, plainVerdicts, lastVerdicts,
		memoryFindings, gpuFindings, storageFindings, tokenFindings, measurementFindings,
		stallCauses)
}

// Without returns the rules but for those with the given identifiers.
func Without(rules []Rule, ids ...string) []Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return slices.Contains(ids, r.ID) })
}

// Diagnose applies the rules and sets run.Diagnosis. A rule that panics is
// silent, and adds a note to the run.
func Diagnose(run *profile.Run, rules []Rule) {
	d := &run.Diagnosis
	d.Verdicts, d.Findings = map[string]profile.Verdict{}, []profile.Finding{}
	if d.Stalls == nil {
		d.Stalls = []profile.Stall{}
	}
	total := &Subject{Run: run, Name: profile.TotalName, Group: &run.Total}
	for _, s := range append(total.groups(), total) {
		judge(s, rules)
	}
	for i := range d.Stalls {
		explain(&Subject{Run: run, Name: total.Name, Group: total.Group, Stall: &d.Stalls[i]}, rules)
	}
	for _, a := range ask(total, rules, Finding) {
		total.report(a, a.Detail)
	}
	rank := func(f profile.Finding) int {
		return slices.Index([]profile.Severity{profile.Critical, profile.Warning, profile.Info}, f.Severity)
	}
	slices.SortStableFunc(d.Findings, func(a, b profile.Finding) int { return cmp.Compare(rank(a), rank(b)) })
}

// groups returns the run's groups, the longest first.
func (s *Subject) groups() (all []*Subject) {
	for _, name := range slices.Sorted(maps.Keys(s.Run.Groups)) {
		if g := s.Run.Groups[name]; g != nil {
			all = append(all, &Subject{Run: s.Run, Name: name, Group: g})
		}
	}
	slices.SortStableFunc(all, func(a, b *Subject) int { return cmp.Compare(b.Group.WallS, a.Group.WallS) })
	return all
}

type answer struct {
	*Match
	rule *Rule
}

func (a answer) title() string { return cmp.Or(a.rule.Title, a.rule.ID) }

func (a answer) advice() string { return cmp.Or(a.Advice, a.rule.Advice) }

// ask returns the matches of one kind of rule, the largest share first.
func ask(s *Subject, rules []Rule, kind Kind) (answers []answer) {
	for i := range rules {
		rule := &rules[i]
		if rule.Kind != kind || rule.Check == nil {
			continue
		}
		var m *Match
		if err := guard.Call(func() { m = rule.Check(s) }); err != nil {
			if note := fmt.Sprintf("rule %q was skipped after a %v", rule.ID, err); !slices.Contains(s.Run.Notes, note) {
				s.Run.Notes = append(s.Run.Notes, note)
			}
		}
		if m != nil {
			answers = append(answers, answer{m, rule})
		}
	}
	slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(b.Share, a.Share) })
	return answers
}

// runnerUp is the share of the time from which a losing cause is still reported.
const runnerUp = 0.2

func judge(s *Subject, rules []Rule) {
	answers := append(ask(s, rules, Verdict), answer{&Match{}, &unknown})
	best, d := answers[0], &s.Run.Diagnosis
	d.Verdicts[s.Name] = profile.Verdict{
		Cause:    best.rule.ID,
		Summary:  best.title(),
		Detail:   best.Detail,
		Evidence: s.cite(best.Figures),
		Advice:   best.advice(),
	}
	if s.Name == profile.TotalName && len(s.Run.Groups) > 0 {
		return // its lesser causes are its groups' main ones
	}
	for _, a := range answers[1:] {
		// Once is enough, and the longest group comes first.
		if a.Share >= runnerUp && !slices.ContainsFunc(d.Findings, func(f profile.Finding) bool { return f.Rule == a.rule.ID }) {
			a.Severity, a.Group = cmp.Or(a.Severity, profile.Warning), s.Name
			s.report(a, "also "+a.title()+": "+a.Detail)
		}
	}
}

func explain(s *Subject, rules []Rule) {
	best := append(ask(s, rules, Stall), answer{&Match{}, &unknownStall})[0]
	s.Stall.Cause, s.Stall.Detail, s.Stall.Evidence = best.rule.ID, best.Detail, s.cite(best.Figures)
}

func (s *Subject) report(a answer, summary string) {
	if a.Severity != profile.Warning && a.Severity != profile.Critical {
		a.Severity = profile.Info
	}
	s.Run.Diagnosis.Findings = append(s.Run.Diagnosis.Findings, profile.Finding{
		Rule: a.rule.ID, Severity: a.Severity, Group: cmp.Or(a.Group, profile.TotalName),
		Summary: cmp.Or(summary, a.title()), Evidence: s.cite(a.Figures), Advice: a.advice(),
	})
}
