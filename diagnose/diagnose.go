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
}

// A Match is a rule's answer when its condition holds.
type Match struct {
	// Detail gives the evidence as a sentence.
	Detail string
	// Figures are pointers to the numbers in Subject.Run that it rests on.
	Figures []any
	// Share is how much of the time a verdict's cause explains. The largest wins.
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
	return slices.Concat(hostVerdicts, lastVerdicts)
}

// Diagnose applies the rules and sets run.Diagnosis. A rule that panics is
// silent, and adds a note to the run.
func Diagnose(run *profile.Run, rules []Rule) {
	d := &run.Diagnosis
	d.Verdicts, d.Findings, d.Stalls = map[string]profile.Verdict{}, []profile.Finding{}, []profile.Stall{}
	for _, s := range subjects(run) {
		judge(s, rules)
	}
}

// subjects returns the groups in the order of their names, then the whole run.
func subjects(run *profile.Run) []*Subject {
	var all []*Subject
	for _, name := range slices.Sorted(maps.Keys(run.Groups)) {
		if g := run.Groups[name]; g != nil {
			all = append(all, &Subject{Run: run, Name: name, Group: g})
		}
	}
	return append(all, &Subject{Run: run, Name: profile.TotalName, Group: &run.Total})
}

type answer struct {
	*Match
	rule *Rule
}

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

func judge(s *Subject, rules []Rule) {
	best := answer{&Match{}, &unknown}
	if answers := ask(s, rules, Verdict); len(answers) > 0 {
		best = answers[0]
	}
	s.Run.Diagnosis.Verdicts[s.Name] = profile.Verdict{
		Cause:    best.rule.ID,
		Summary:  cmp.Or(best.rule.Title, best.rule.ID),
		Detail:   best.Detail,
		Evidence: s.cite(best.Figures),
		Advice:   best.advice(),
	}
}
