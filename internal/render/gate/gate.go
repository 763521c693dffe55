// Package gate decides whether new runs are worse than old ones by more than a
// user allows. It is behind "scope compare --fail-over" and the baselines of
// package scopetest, and takes its numbers from package figures.
//
// The old runs are the base. A limit says how much worse one figure may get. A
// named limit, as in "ttft_p99=10%", is for that figure; a bare one, as in "5%",
// is for every steady figure. A regression is a figure that broke its limit.
//
// A gate never passes in silence what it could not check. A figure that it needs
// and cannot find is unjudged, which fails the gate too, and anything else that
// it lets through with a doubt gets a note.
package gate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/profile"
)

// A Gate is a set of limits.
type Gate struct {
	// Named are the limits on single figures.
	Named []Limit
	// bare is the limit on every steady figure, or nil.
	bare *float64

	// Test reports whether two samples differ by more than chance would explain.
	// If it is nil or has too few runs to decide, a figure is worse only when
	// every new run is worse than every old one.
	Test func(a, b []float64) (differ, decided bool)
	// Unusable returns why a figure says nothing about these runs, or "". It may be nil.
	Unusable func(figures.Kind) string
}

// A Limit is how much worse one figure of one group may get.
type Limit struct {
	Group string
	Kind  figures.Kind
	// Share is a part of the base's value. For a share of the requests, such as
	// errors, it is a part of all the requests instead, since the base often has none.
	Share float64
}

// String names the limit's figure.
func (l Limit) String() string { return l.Kind.Name + " of " + l.Group }

// Parse reads limits that are separated by commas, such as
// "5%,ttft_p99=10%,decode/tokens_per_s=2%".
func Parse(limits string) (*Gate, error) {
	g := &Gate{}
	for item := range strings.SplitSeq(limits, ",") {
		if err := g.add(strings.TrimSpace(item)); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// add reads one limit.
func (g *Gate) add(item string) error {
	name, amount, named := cutLast(item, "=")
	share, ok := parsePercent(amount)
	if !ok {
		return fmt.Errorf("a limit is a percentage such as 5%%, or a figure's such as ttft_p99=10%%, and not %.60q", item)
	}
	if !named {
		if g.bare != nil {
			return fmt.Errorf("%q is the second limit without a figure's name", item)
		}
		g.bare = &share
		return nil
	}

	group, figure, inGroup := cutLast(strings.TrimSpace(name), "/")
	if !inGroup {
		group = profile.TotalName
	}
	kind, err := figures.Lookup(group, figure)
	if err != nil {
		return err
	}
	limit := Limit{Group: group, Kind: kind, Share: share}
	if g.named(group, kind) != nil {
		return fmt.Errorf("%v has two limits", limit)
	}
	g.Named = append(g.Named, limit)
	return nil
}

// cutLast cuts s at the last separator, since a group's name may hold one too.
// Without a separator, all of s comes after it.
func cutLast(s, separator string) (before, after string, found bool) {
	i := strings.LastIndex(s, separator)
	if i < 0 {
		return "", s, false
	}
	return s[:i], s[i+len(separator):], true
}

// parsePercent insists on the percent sign, since 0.05 could mean 5% or 0.05%.
func parsePercent(s string) (share float64, ok bool) {
	number, marked := strings.CutSuffix(strings.TrimSpace(s), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return percent / 100, marked && err == nil && percent >= 0 && percent < 1e6
}

// named returns the limit that names a figure, or nil.
func (g *Gate) named(group string, kind figures.Kind) *Limit {
	i := slices.IndexFunc(g.Named, func(l Limit) bool { return l.Group == group && l.Kind.Name == kind.Name })
	if i < 0 {
		return nil
	}
	return &g.Named[i]
}

// outcomeShare returns the limit for the outcomes that the user did not name:
// the limit on errors, or else the bare one, or else the tightest one.
func (g *Gate) outcomeShare() float64 {
	if errors := g.named(profile.TotalName, figures.Errors); errors != nil {
		return errors.Share
	}
	if g.bare != nil {
		return *g.bare
	}
	tightest := g.Named[0].Share
	for _, limit := range g.Named {
		tightest = min(tightest, limit.Share)
	}
	return tightest
}
