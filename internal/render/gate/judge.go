package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// minGroupShare is the part of a run that a group must take for a bare limit
	// to cover it. The rate of a briefer group is mostly noise.
	minGroupShare = 0.05
	// rounding keeps a change of exactly the limit from counting as over it.
	rounding = 1e-9
)

// A Verdict is what a gate found, in sentences. The gate has passed if there is
// nothing in either Regressions or Unjudged.
type Verdict struct {
	Regressions []string
	Unjudged    []string
	Notes       []string
	// FewerSucceed says that one of the regressions is in the requests' outcomes.
	FewerSucceed bool
}

// A trial is one use of a gate.
type trial struct {
	*Gate
	Verdict
	base, next []*profile.Run
}

// Judge holds the new runs to the limits. Each side needs at least one run.
func (g *Gate) Judge(base, next []*profile.Run) Verdict {
	t := &trial{Gate: g, base: base, next: next}
	// Outcomes are always judged. Every other figure can improve when requests fail.
	for _, kind := range figures.Outcomes {
		t.judgeOutcome(kind)
	}
	for _, limit := range g.Named {
		if limit.Kind.Count == nil {
			t.judgeNamed(limit)
		}
	}
	if g.bare != nil {
		t.judgeSteady(*g.bare)
	}
	return t.Verdict
}

func (t *trial) regression(format string, args ...any) {
	t.Regressions = append(t.Regressions, fmt.Sprintf(format, args...))
}

func (t *trial) unjudged(format string, args ...any) {
	t.Unjudged = append(t.Unjudged, fmt.Sprintf(format, args...))
}

func (t *trial) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *trial) unusable(kind figures.Kind) string {
	if t.Unusable == nil {
		return ""
	}
	return t.Unusable(kind)
}

// judgeOutcome checks one share of the requests, pooled over each side's runs.
func (t *trial) judgeOutcome(kind figures.Kind) {
	share := t.outcomeShare()
	limit := t.named(profile.TotalName, kind)
	if limit != nil {
		share = limit.Share
	}
	base := kind.Pool(t.base)
	next := kind.Pool(t.next)
	if limit != nil && (base.Whole <= 0 || next.Whole <= 0) {
		t.unjudged("%s cannot be judged: there are no requests in %s", kind.Name, lacking(base.Whole > 0, next.Whole > 0))
		return
	}
	if next.Whole <= 0 {
		return
	}
	// A base without requests has had no failures.
	base.Whole = max(base.Whole, 1)
	if next.Share()-base.Share() <= share+rounding {
		return
	}

	line := fmt.Sprintf("%s rose from %s to %s of the requests (%d of %d), over the limit of %s points",
		kind.Name, kind.Format(base.Share()), kind.Format(next.Share()), next.Part, next.Whole, percent(share))
	// A healthy server has a few empty replies and departed clients now and then.
	// Unless the user asked for them, those must be more than chance.
	if limit == nil && kind.Name != figures.Errors.Name && !base.Differs(next) {
		t.note("%s, but in too few requests to rule out chance", line)
		return
	}
	t.regression("%s", line)
	t.FewerSucceed = true
}

// judgeNamed checks a figure that the user asked for, and so must be there.
func (t *trial) judgeNamed(limit Limit) {
	if why := t.unusable(limit.Kind); why != "" {
		t.unjudged("%v cannot be judged: %s", limit, why)
		return
	}
	p := t.pair(limit)
	switch {
	case p.base == nil || p.next == nil:
		t.unjudged("%v cannot be judged: it was not measured in %s", limit, lacking(p.base != nil, p.next != nil))
	case len(p.next) < len(t.next):
		t.unjudged("%v cannot be judged: it was measured in only %d of the %d new runs", limit, len(p.next), len(t.next))
	default:
		t.judge(p)
	}
}

// judgeSteady applies a bare limit to each steady figure that has no limit of its own.
func (t *trial) judgeSteady(share float64) {
	pairs := t.usualPairs(share)
	hasRate := slices.ContainsFunc(pairs, func(p pair) bool { return p.Kind.Higher && p.hasRatio() })
	judged := len(t.Named) > 0
	for _, p := range pairs {
		ofRun := p.Group == profile.TotalName
		// With no tokens to count, speed is how long the run took.
		covered := p.Kind.Steady || (!hasRate && ofRun && p.Kind.Name == "wall_s")
		switch {
		case p.base == nil || t.named(p.Group, p.Kind) != nil:
			continue
		case !covered:
			t.noteUncovered(p)
		case p.next == nil && !p.Kind.Resource && (ofRun || !hasRate):
			// A server that has stopped streaming has no TTFT, and is not the faster for it.
			t.unjudged("%v cannot be judged: the base has it, and the new runs do not", p.Limit)
		case p.next == nil:
			t.note("%v is not judged: the base has it, and the new runs do not", p.Limit)
		case p.hasRatio():
			judged = true
			if p.difference() >= p.Kind.Noise && t.shareOfRun(p.Group) >= minGroupShare {
				t.judge(p)
			}
		}
	}
	if !judged && t.Unjudged == nil {
		t.unjudged("the two sides have no figure in common to judge by")
	}
}

// usualPairs returns the figures that a comparison shows, each with the same limit.
func (t *trial) usualPairs(share float64) (pairs []pair) {
	for _, group := range figures.Groups(slices.Concat(t.base, t.next)) {
		for _, kind := range figures.Kinds(group) {
			if t.unusable(kind) == "" {
				pairs = append(pairs, t.pair(Limit{Group: group, Kind: kind, Share: share}))
			}
		}
	}
	return pairs
}

// noteUncovered points out a tail that has more than doubled, since a bare limit lets it pass.
func (t *trial) noteUncovered(p pair) {
	if p.Kind.Cumulative || p.Kind.Resource || !p.hasRatio() {
		return
	}
	if p.worsening() > max(p.Share, 1) && p.difference() >= p.Kind.Noise {
		t.note("%s, and is judged only if it is named, as in %s=10%%", p.describe(), p.Kind.Name)
	}
}

// judge checks a figure that both sides have.
func (t *trial) judge(p pair) {
	if p.worsening() <= p.Share+rounding {
		return
	}
	// A gate tests several figures at once, so it asks for more than one test
	// would: the change must stand after the base is given half of the limit.
	eased := p.easedBase()
	var worse, tested bool
	if t.Test != nil {
		worse, tested = t.Test(eased, p.next)
	}
	if !tested {
		worse = p.allWorseThan(eased)
	}

	line := fmt.Sprintf("%s, over the limit of %s%%", p.describe(), percent(p.Share))
	switch {
	case !worse:
		t.note("%s, but the runs vary too much to tell that from noise; take more of them", line)
	case t.Test != nil && !tested:
		t.regression("%s, though in too few runs to rule out noise", line)
	default:
		t.regression("%s", line)
	}
}

// shareOfRun returns the largest part of any run that a group took.
func (t *trial) shareOfRun(group string) (share float64) {
	if group == profile.TotalName {
		return 1
	}
	for _, run := range slices.Concat(t.base, t.next) {
		if g := run.Group(group); g != nil && run.Total.WallS > 0 {
			share = max(share, g.WallS/run.Total.WallS)
		}
	}
	return share
}

// lacking names the side that does not have something.
func lacking(baseHas, nextHas bool) string {
	switch {
	case baseHas:
		return "the new runs"
	case nextHas:
		return "the base"
	}
	return "either side"
}

// percent writes a limit as the user typed it, without the sign.
func percent(share float64) string { return text.Exact(math.Round(share*1e8) / 1e6) }
