package analyze

import (
	"math"
	"math/bits"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// levels sorts the time between ticks by how many requests were open: one
// level for each number up to 8, and then one for each doubling.
type levels struct {
	Last load     `json:"last"`
	Sums [24]load `json:"sums"`
}

type load struct {
	Wall   float64 `json:"wall,omitzero"`
	Busy   float64 `json:"busy,omitzero"`
	Tokens float64 `json:"tokens,omitzero"`
}

func (l *levels) add(values profile.Values) {
	var now load
	var ok bool
	if now.Wall, ok = values.Get(series.RequestWall); !ok || now.Wall <= l.Last.Wall {
		return
	}
	now.Busy, _ = values.Get(series.RequestBusy)
	now.Tokens, _ = values.Get(series.Tokens)
	d := load{now.Wall - l.Last.Wall, now.Busy - l.Last.Busy, now.Tokens - l.Last.Tokens}
	l.Last = now
	i := int(min(max(math.Round(d.Busy/d.Wall), 1), 1<<18)) - 1
	if i >= 8 {
		i = 4 + bits.Len(uint(i))
	}
	if i >= 0 && i < len(l.Sums) {
		sum := &l.Sums[i]
		*sum = load{sum.Wall + d.Wall, sum.Busy + d.Busy, sum.Tokens + d.Tokens}
	}
}

// list leaves out levels that were passed through too briefly to have a rate.
func (l *levels) list() (out []profile.Level) {
	const minWall, minTokens = 0.2e9, 10
	for _, sum := range l.Sums {
		if sum.Wall >= minWall && sum.Tokens >= minTokens {
			out = append(out, profile.Level{Requests: sum.Busy / sum.Wall, WallS: sum.Wall / 1e9, OutputTokensPerS: sum.Tokens / (sum.Wall / 1e9)})
		}
	}
	return out
}
