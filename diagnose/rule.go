package diagnose

import (
	"slices"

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
	// Doc says what the condition is.
	Doc string
	// Threshold says where the line is drawn, and why there.
	Threshold string
	// Advice says what to do, unless a Match has something more particular.
	Advice string
	// Check returns nil unless the condition holds. It must not change the run.
	Check func(*Subject) *Match
}

// A Subject is what a rule is asked about.
type Subject struct {
	Run *profile.Run
	// Name is the name of the group in question, or "total" for the whole run.
	Name string
	// Group holds that group's figures.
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
		memoryVerdicts,
		schedulerVerdicts,
		gpuVerdicts,
		rankVerdicts,
		plainVerdicts,
		lastVerdicts,
		memoryFindings,
		growthFindings,
		engineMemoryFindings,
		gpuFindings,
		storageFindings,
		tokenFindings,
		rankFindings,
		measurementFindings,
		stallCauses,
	)
}

// Without returns a copy of rules that lacks those with the given identifiers.
func Without(rules []Rule, ids ...string) []Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return slices.Contains(ids, r.ID) })
}
