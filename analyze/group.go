package analyze

import "github.com/scope/scope/profile"

// A group is the running summary of one group of phases. Times are in nanoseconds.
type group struct {
	Name    string  `json:"name"`
	Count   int64   `json:"count"`
	Tokens  int64   `json:"tokens,omitzero"`
	Wall    int64   `json:"wall"`
	Busy    float64 `json:"busy"` // weeks of a thousand open phases overflow an int64
	Overlap int64   `json:"overlap,omitzero"`
	Open    int64   `json:"open,omitzero"`
	Since   int64   `json:"since,omitzero"`
	Until   int64   `json:"until,omitzero"`
	// Duty is its share of the recent past, which fades over the settling time.
	Duty     float64 `json:"duty,omitzero"`
	DutyMark int64   `json:"duty_mark,omitzero"` // its wall time when Duty was last updated
	// Before is when it had last closed, as it opened at Since.
	Before    int64          `json:"before,omitzero"`
	Durations profile.Sketch `json:"durations,omitzero"`
	// Cells holds its share of each of state.Series.
	Cells []cell `json:"cells,omitempty"`

	applied bool // the tick in hand listed it
}

func (g *group) apply(a *profile.Activity) {
	g.Count += a.Begun
	g.Tokens += a.Tokens
	g.Wall += a.Wall
	g.Busy += float64(a.Busy)
	g.Overlap += a.Overlap
	if a.Since != g.Since {
		if g.Before = g.Until; a.Begun > 1 || g.Open > 0 { // it closed within this tick
			g.Before = a.Since
		}
	}
	g.Open, g.Since, g.Until = a.Open, a.Since, a.Until
	g.applied = true
}

// carry takes a group that the tick did not list through the tick's interval.
func (g *group) carry(elapsed, overlap int64) {
	if !g.applied && g.Open > 0 {
		g.Wall += elapsed
		g.Busy += float64(elapsed) * float64(g.Open)
		g.Overlap += overlap
	}
	g.applied = false
	if open := g.Wall - g.DutyMark; elapsed > 0 && (open > 0 || g.Duty > 0) {
		g.Duty = (float64(g.Duty*settle) + float64(open)) / (settle + float64(elapsed))
		if g.DutyMark = g.Wall; g.Duty < 1e-9 {
			g.Duty = 0
		}
	}
}

// openThrough reports whether g was open all the way from from until now.
func (g *group) openThrough(from, now int64) bool {
	return g.Since <= from && (g.Open > 0 || g.Until >= now)
}

func (g *group) cell(i int) *cell {
	if i >= len(g.Cells) {
		g.Cells = append(g.Cells, make([]cell, i+1-len(g.Cells))...)
	}
	return &g.Cells[i]
}
