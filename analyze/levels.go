package analyze

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

// A level is a number of open requests, or a range of them. The time at each level,
// and the tokens made in that time, show how throughput scales with concurrency.

// addLoads adds the changes in more to sums, which has one entry for each level in
// use, lowest first.
func addLoads(sums, more []profile.Load) []profile.Load {
	for _, change := range more {
		if change.Level < 0 || change.Level >= tallies.NumLevels {
			continue
		}
		i, found := slices.BinarySearchFunc(sums, change.Level, func(sum profile.Load, level int) int {
			return cmp.Compare(sum.Level, level)
		})
		if !found {
			sums = slices.Insert(sums, i, profile.Load{Level: change.Level})
		}
		sums[i].Wall += change.Wall
		sums[i].Busy += change.Busy
		sums[i].Tokens += change.Tokens
	}
	return sums
}

// levelsOf gives the rate at each level. It leaves out levels that were passed
// through too briefly to have one.
func levelsOf(sums []profile.Load) []profile.Level {
	const (
		minWall   = 0.2e9
		minTokens = 10
	)
	var out []profile.Level
	for _, sum := range sums {
		if sum.Wall <= -minWall {
			// This stretch holds a correction to the time before it, so its other
			// levels hold time that is not its own.
			return nil
		}
		if sum.Wall >= minWall && sum.Tokens >= minTokens {
			wallS := sum.Wall / 1e9
			out = append(out, profile.Level{Requests: sum.Busy / sum.Wall, WallS: wallS, OutputTokensPerS: sum.Tokens / wallS})
		}
	}
	return out
}

// levels is for recordings of the first format, whose batches have no loads. It
// sorts the time between two ticks by how many requests were open.
type levels struct {
	Last load                    `json:"last"`
	Sums [tallies.NumLevels]load `json:"sums"`
}

// A load is a reading of the requests' counters, or the rise between two.
type load struct {
	Wall   float64 `json:"wall,omitzero"`
	Busy   float64 `json:"busy,omitzero"`
	Tokens float64 `json:"tokens,omitzero"`
}

func (l *levels) add(values profile.Values) {
	wall, hasWall := values.Get(series.RequestWall)
	busy, hasBusy := values.Get(series.RequestBusy)
	if !hasWall || !hasBusy || wall <= l.Last.Wall {
		return
	}
	tokens, _ := values.Get(series.Tokens)
	rise := load{Wall: wall - l.Last.Wall, Busy: busy - l.Last.Busy, Tokens: tokens - l.Last.Tokens}
	l.Last = load{Wall: wall, Busy: busy, Tokens: tokens}

	sum := &l.Sums[tallies.Level(rise.Busy/rise.Wall)]
	sum.Wall += rise.Wall
	sum.Busy += rise.Busy
	sum.Tokens += rise.Tokens
}

// byConcurrency gives the rate at each level, from whichever the recording has.
func (f *Fold) byConcurrency() []profile.Level {
	if len(f.Loads) > 0 {
		return levelsOf(f.Loads)
	}
	return f.Levels.list()
}

func (l *levels) list() []profile.Level {
	var sums []profile.Load
	for _, sum := range l.Sums {
		sums = append(sums, profile.Load{Wall: sum.Wall, Busy: sum.Busy, Tokens: sum.Tokens})
	}
	return levelsOf(sums)
}
