package session

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// The program's rules may take rulePolls × rulePoll in one diagnosis. Their time is
// found by looking now and then, so a process that was suspended blames no rule.
const (
	rulePoll  = 25 * time.Millisecond
	rulePolls = 16
)

// A doctor diagnoses runs, and keeps the program's own rules from holding up its
// caller. It is safe for concurrent use.
//
// A rule cannot be stopped, and it may read its run at any later time. So a run that
// a late rule has seen is given up, and another is built for the caller.
type doctor struct {
	builtIn, own []diagnose.Rule
	// turn is held while own rules run. It bounds the goroutines that they can hold,
	// even if a rule itself asks for a report.
	turn chan struct{}

	mu sync.Mutex
	// late holds the own rules, by position, whose call was given up and has not returned.
	late map[int]bool
}

func newDoctor(builtIn, own []diagnose.Rule) *doctor {
	return &doctor{builtIn: builtIn, own: own, turn: make(chan struct{}, 1), late: map[int]bool{}}
}

// diagnose returns the run that build gives, with its diagnosis.
func (d *doctor) diagnose(build func() *profile.Run) *profile.Run {
	if len(d.own) > 0 {
		// The second try is without the rule that spoiled the first.
		if run := d.withOwnRules(build, 2); run != nil {
			return run
		}
	}
	run := build()
	for _, rule := range d.own {
		noteSkipped(run, rule)
	}
	diagnose.Diagnose(run, d.builtIn)
	return run
}

func noteSkipped(run *profile.Run, rule diagnose.Rule) {
	run.Notes = append(run.Notes, fmt.Sprintf("rule %q was skipped, because the program's rules did not answer within %v", rule.ID, rulePolls*rulePoll))
}

// withOwnRules returns nil if every try ran out of time.
func (d *doctor) withOwnRules(build func() *profile.Run, tries int) *profile.Run {
	wait := time.NewTimer(2 * rulePolls * rulePoll)
	defer wait.Stop()
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-wait.C:
		return nil
	}

	var skip []int
	for range tries {
		a := &attempt{doctor: d, running: noRule}
		run := build()
		culprit := a.diagnose(run, skip)
		if culprit == noRule {
			return run
		}
		skip = append(skip, culprit)
	}
	return nil
}

const noRule = -1

// An attempt is one diagnosis with the program's rules, on a goroutine of its own.
// The doctor's mu guards its fields.
type attempt struct {
	*doctor
	running  int // the own rule that is being asked
	last     int // the one that was asked last
	givenUp  bool
	finished bool
}

// diagnose returns noRule if it has diagnosed run, and otherwise the rule that was in the way.
func (a *attempt) diagnose(run *profile.Run, skip []int) (culprit int) {
	rules := slices.Clone(a.builtIn)
	a.mu.Lock()
	for i, rule := range a.own {
		if a.late[i] || slices.Contains(skip, i) {
			noteSkipped(run, rule)
		} else {
			rules = append(rules, a.watched(i))
		}
	}
	a.mu.Unlock()

	done := guard.Go("the diagnosis", guard.Warn, func() {
		diagnose.Diagnose(run, rules)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.finished = true
	})
	polls := make([]int, len(a.own)) // It counts how often each rule was found running.
	for total := 0; !guard.Wait(rulePoll, done); {
		a.mu.Lock()
		if a.running != noRule {
			polls[a.running]++
			total++
		}
		a.givenUp = total >= rulePolls
		if a.givenUp {
			a.late[a.running] = true
		}
		givenUp := a.givenUp
		a.mu.Unlock()
		if givenUp {
			return slices.Index(polls, slices.Max(polls))
		}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return noRule
	}
	return max(a.last, 0) // It ended the goroutine, as t.FailNow does.
}

// watched returns an own rule that says when it is running.
func (a *attempt) watched(i int) diagnose.Rule {
	rule := a.own[i]
	check := rule.Check
	if check == nil {
		return rule
	}
	rule.Check = func(s *diagnose.Subject) *diagnose.Match {
		if !a.begin(i) {
			return nil
		}
		defer a.end(i)
		return check(s)
	}
	return rule
}

// begin reports whether rule i is still to be asked.
func (a *attempt) begin(i int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.givenUp {
		return false
	}
	a.running = i
	a.last = i
	return true
}

func (a *attempt) end(i int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = noRule
	if a.givenUp {
		delete(a.late, i)
	}
}
