// Package diagnose says why a run went as it did.
//
// It is the last step before run.json is written. Package analyze turns records
// into figures, and this package reads those figures and fills in
// [profile.Diagnosis]. It has no clock and does no I/O, so a stored run always
// gets the same diagnosis as the live one did.
//
// A [Rule] is a value: an identifier, an explanation, and a function that looks
// at the figures. There are three kinds.
//
//   - A verdict names what limited one group of phases. Each group gets exactly
//     one: the rule that explains the largest share of its time.
//   - A finding is anything else that deserves attention in the whole run.
//   - A stall rule names what filled one unusually long gap between two tokens.
//
// A rule whose figures were not measured stays silent.
package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// runnerUp is the share of the time from which a losing cause is still reported.
const runnerUp = 0.2

// severities is the order in which findings are listed.
var severities = []profile.Severity{profile.Critical, profile.Warning, profile.Info}

// Diagnose applies the rules and sets run.Diagnosis. A rule that panics is
// silent, and adds a note to the run.
func Diagnose(run *profile.Run, rules []Rule) {
	diagnosis := &run.Diagnosis
	diagnosis.Verdicts = map[string]profile.Verdict{}
	diagnosis.Findings = []profile.Finding{}
	if diagnosis.Stalls == nil {
		diagnosis.Stalls = []profile.Stall{}
	}

	total := &Subject{Run: run, Name: profile.TotalName, Group: &run.Total}
	for _, group := range total.groups() {
		judge(group, rules)
	}
	judge(total, rules)

	for i := range diagnosis.Stalls {
		stall := *total
		stall.Stall = &diagnosis.Stalls[i]
		explain(&stall, rules)
	}

	for _, found := range ask(total, rules, Finding) {
		total.addFinding(found, found.Detail)
	}
	slices.SortStableFunc(diagnosis.Findings, func(a, b profile.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
}

// groups returns the run's groups, the longest first.
func (s *Subject) groups() []*Subject {
	var all []*Subject
	for _, name := range slices.Sorted(maps.Keys(s.Run.Groups)) {
		if group := s.Run.Groups[name]; group != nil {
			all = append(all, &Subject{Run: s.Run, Name: name, Group: group})
		}
	}
	slices.SortStableFunc(all, func(a, b *Subject) int { return cmp.Compare(b.Group.WallS, a.Group.WallS) })
	return all
}

// An answer is a match, with the rule that gave it.
type answer struct {
	*Match
	rule *Rule
}

func (a answer) title() string { return cmp.Or(a.rule.Title, a.rule.ID) }

func (a answer) advice() string { return cmp.Or(a.Advice, a.rule.Advice) }

// ask returns the matches of one kind of rule, the largest share first.
func ask(s *Subject, rules []Rule, kind Kind) []answer {
	var answers []answer
	for i := range rules {
		rule := &rules[i]
		if rule.Kind != kind || rule.Check == nil {
			continue
		}
		if m := check(s, rule); m != nil {
			answers = append(answers, answer{m, rule})
		}
	}
	slices.SortStableFunc(answers, func(a, b answer) int { return cmp.Compare(b.Share, a.Share) })
	return answers
}

// check runs one rule. The rule may be a user's, so a panic becomes a note.
func check(s *Subject, rule *Rule) *Match {
	var m *Match
	err := guard.Call(func() { m = rule.Check(s) })
	if err == nil {
		return m
	}
	// A verdict rule is asked once for each group, and one note is enough.
	note := fmt.Sprintf("rule %q was skipped after a %v", rule.ID, err)
	if !slices.Contains(s.Run.Notes, note) {
		s.Run.Notes = append(s.Run.Notes, note)
	}
	return nil
}

// judge gives a group its verdict. Causes that lose, but still explain much of
// the time, become findings.
func judge(s *Subject, rules []Rule) {
	answers := ask(s, rules, Verdict)
	if len(answers) == 0 {
		// The user has switched off even the rule that always matches.
		answers = []answer{{&Match{}, &unknown}}
	}
	best := answers[0]
	s.Run.Diagnosis.Verdicts[s.Name] = profile.Verdict{
		Cause:    best.rule.ID,
		Summary:  best.title(),
		Detail:   best.Detail,
		Evidence: s.cite(best.Figures),
		Advice:   best.advice(),
	}

	if s.Name == profile.TotalName && len(s.Run.Groups) > 0 {
		// The whole run's lesser causes would only repeat its groups' verdicts.
		return
	}
	for _, lesser := range answers[1:] {
		// Groups are judged longest first, so each cause is reported for the longest group that has it.
		if lesser.Share >= runnerUp && !s.hasFinding(lesser.rule.ID) {
			lesser.Severity = cmp.Or(lesser.Severity, profile.Warning)
			lesser.Group = s.Name
			s.addFinding(lesser, "also "+lesser.title()+": "+lesser.Detail)
		}
	}
}

// explain gives a stall its cause.
func explain(s *Subject, rules []Rule) {
	best := answer{&Match{}, &unknownStall}
	if answers := ask(s, rules, Stall); len(answers) > 0 {
		best = answers[0]
	}
	s.Stall.Cause = best.rule.ID
	s.Stall.Detail = best.Detail
	s.Stall.Evidence = s.cite(best.Figures)
}

func (s *Subject) hasFinding(rule string) bool {
	return slices.ContainsFunc(s.Run.Diagnosis.Findings, func(f profile.Finding) bool { return f.Rule == rule })
}

func (s *Subject) addFinding(a answer, summary string) {
	severity := a.Severity
	if !slices.Contains(severities, severity) {
		severity = profile.Info
	}
	s.Run.Diagnosis.Findings = append(s.Run.Diagnosis.Findings, profile.Finding{
		Rule:     a.rule.ID,
		Severity: severity,
		Group:    cmp.Or(a.Group, profile.TotalName),
		Summary:  cmp.Or(summary, a.title()),
		Evidence: s.cite(a.Figures),
		Advice:   a.advice(),
	})
}
