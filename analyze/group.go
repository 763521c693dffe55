package analyze

import "github.com/scope/scope/profile"

// minDuty is the duty below which a group counts as having had none.
const minDuty = 1e-9

// A group is the running summary of one group of phases. Times are in nanoseconds.
type group struct {
	Name   string `json:"name"`
	Count  int64  `json:"count"`
	Tokens int64  `json:"tokens,omitzero"`
	// HadTokens means that it was given tokens before the stretch that its Fold covers.
	HadTokens bool `json:"had_tokens,omitzero"`
	// Wall is the time with any of its phases open, and Overlap the part of that
	// with another group open too.
	Wall    int64 `json:"wall"`
	Overlap int64 `json:"overlap,omitzero"`
	// Busy is the sum of its phases' durations. It is a float because weeks of a
	// thousand open phases overflow an int64.
	Busy float64 `json:"busy"`
	// Open is how many of its phases are open.
	Open int64 `json:"open,omitzero"`
	// Since and Until are when it last opened and last closed. Before is when it
	// had last closed as it opened at Since.
	Since  int64 `json:"since,omitzero"`
	Until  int64 `json:"until,omitzero"`
	Before int64 `json:"before,omitzero"`
	// Duty is its share of the recent past, which fades over the settling time.
	// DutyMark is its wall time when Duty was last updated.
	Duty      float64        `json:"duty,omitzero"`
	DutyMark  int64          `json:"duty_mark,omitzero"`
	Durations profile.Sketch `json:"durations,omitzero"`
	// Cells holds its share of each of state.Series.
	Cells []cell `json:"cells,omitempty"`

	applied bool // the tick in hand listed it
}

// apply adds what a tick says that the group did.
func (g *group) apply(a *profile.Activity) {
	g.Count += a.Begun
	g.Tokens += a.Tokens
	g.Wall += a.Wall
	g.Busy += float64(a.Busy)
	g.Overlap += a.Overlap
	if a.Since != g.Since {
		g.Before = g.Until
		closedWithinTick := a.Begun > 1 || g.Open > 0
		if closedWithinTick {
			g.Before = a.Since
		}
	}
	g.Open = a.Open
	g.Since = a.Since
	g.Until = a.Until
	g.applied = true
}

// carry takes the group through a tick's interval. One that the tick did not
// list stayed as it was, open or closed.
func (g *group) carry(elapsed, overlap int64) {
	if !g.applied && g.Open > 0 {
		g.Wall += elapsed
		g.Busy += float64(elapsed) * float64(g.Open)
		g.Overlap += overlap
	}
	g.applied = false
	if elapsed > 0 {
		g.updateDuty(elapsed)
	}
}

func (g *group) updateDuty(elapsed int64) {
	open := g.Wall - g.DutyMark
	if open <= 0 && g.Duty <= 0 {
		return
	}
	// The conversion forbids a fused multiply-add, whose result differs by machine.
	g.Duty = (float64(g.Duty*settle) + float64(open)) / (settle + float64(elapsed))
	g.DutyMark = g.Wall
	if g.Duty < minDuty {
		g.Duty = 0
	}
}

// openThrough reports whether g was open all the way from from until now.
func (g *group) openThrough(from, now int64) bool {
	return g.Since <= from && (g.Open > 0 || g.Until >= now)
}

// hasTokens reports whether the group has been given tokens at any time in the run.
func (g *group) hasTokens() bool { return g.Tokens > 0 || g.HadTokens }

// idle reports whether the group did nothing in the stretch that its Fold covers.
func (g *group) idle() bool {
	return g.Count == 0 && g.Wall == 0 && g.Open == 0 && g.Tokens == 0 && g.Durations.IsZero()
}

// usualSeries is about how many series a process without cards has.
const usualSeries = 64

// cell returns the group's share of the series at position i.
func (g *group) cell(i int) *cell {
	if i >= cap(g.Cells) {
		// Cells are most of a Fold's memory, and append would leave up to half unused.
		grown := make([]cell, len(g.Cells), i+1+max(i/8, 4))
		copy(grown, g.Cells)
		g.Cells = grown
	}
	if i >= len(g.Cells) {
		g.Cells = g.Cells[:i+1]
	}
	return &g.Cells[i]
}

// next returns the group as it enters a new stretch. Its wall time starts again
// from 0, so a mark on the wall time before is negative there.
func (g *group) next() *group {
	next := &group{
		Name: g.Name, Open: g.Open, Since: g.Since, Until: g.Until, Before: g.Before,
		Duty: g.Duty, DutyMark: g.DutyMark - g.Wall, HadTokens: g.hasTokens(),
	}
	for i := range g.Cells {
		if unread := g.Wall - g.Cells[i].Mark; unread != 0 {
			next.cell(i).Mark = -unread
		}
	}
	return next
}

// merge adds the same group's later stretch. positions says where each of
// later's cells belongs.
func (g *group) merge(later *group, positions []int) {
	for i, position := range positions {
		var theirs cell
		if i < len(later.Cells) {
			theirs = later.Cells[i]
		}
		if position >= 0 && (theirs != cell{} || position < len(g.Cells)) {
			theirs.Mark += g.Wall
			g.cell(position).mergeLater(&theirs)
		}
	}
	g.HadTokens = g.HadTokens || later.HadTokens
	g.Duty = later.Duty
	g.DutyMark = g.Wall + later.DutyMark
	g.Count += later.Count
	g.Tokens += later.Tokens
	g.Wall += later.Wall
	g.Busy += later.Busy
	g.Overlap += later.Overlap
	g.Open = later.Open
	g.Since = later.Since
	g.Until = later.Until
	g.Before = later.Before
	g.Durations.Merge(&later.Durations)
}

// mergeLater adds the same cell's later stretch.
func (c *cell) mergeLater(later *cell) {
	if later.Seen {
		c.see(later.Peak)
		c.Last = later.Last
	}
	c.Mark = later.Mark
	c.Sum += later.Sum
	c.Time += later.Time
	c.MixedSum += later.MixedSum
	c.MixedTime += later.MixedTime
	c.MixedSpan += later.MixedSpan
	c.MixedRise += later.MixedRise
	c.Blur += later.Blur
}
