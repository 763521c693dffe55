package analyze

import (
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// whyUnrated words each reason for a missing rate.
var whyUnrated = map[string]string{
	tallies.Burst:      "the reply came in a burst, long after it had been asked for, so when its tokens were made cannot be seen",
	tallies.Unsized:    "it is not known how many tokens arrived after the first chunk, as when a tool call is sent whole or reasoning is only summarised",
	tallies.Unstreamed: "the engine counted tokens that may not have been streamed, such as hidden reasoning",
	tallies.Untimed:    "it could not be seen when the tokens left the server",
}

// requestNotes says what the figures of the requests leave out.
func (s *requestSummary) requestNotes(figures *requestFigures) []string {
	notes := slices.Concat(unratedNotes(figures.throughput, "request"), unratedNotes(figures.upstream, "upstream call"))
	notes = append(notes, tableNotes(figures.labels, "labels")...)
	for _, key := range slices.Sorted(maps.Keys(figures.attrs)) {
		notes = append(notes, tableNotes(figures.attrs[key], fmt.Sprintf("values of %q", key))...)
	}
	if s.KeysDropped {
		notes = append(notes, fmt.Sprintf("attrs has figures for only %d keys", heaviest.MaxKeys))
	}
	if s.listingStopped() {
		notes = append(notes, "the slowest requests are not known: the version of scope that recorded this run kept only its first 1,000")
	}
	if s.Unlisted > 0 {
		notes = append(notes, fmt.Sprintf("requests ended too fast to record each one: the failed, the slowest and a uniform sample were kept, "+
			"and %s left no record; the totals count them all", text.Count(s.Unlisted, "request")))
	}
	return notes
}

func unratedNotes(t *profile.Throughput, noun string) (notes []string) {
	if t == nil {
		return nil
	}
	for _, reason := range slices.Sorted(maps.Keys(t.Unrated)) {
		note := "there is no TPOT or decode speed for " + text.Count(t.Unrated[reason], noun)
		if why := whyUnrated[reason]; why != "" {
			note += ": " + why
		}
		notes = append(notes, note)
	}
	return notes
}

// tableNotes explains a table that had more values than it can show.
func tableNotes(table map[string]*profile.Throughput, what string) (notes []string) {
	if table[profile.Other] != nil {
		note := fmt.Sprintf("there were more %s than can be kept apart; those with the most requests are, and the rest are added up as %q", what, profile.Other)
		if len(table) > heaviest.MaxValues {
			note = fmt.Sprintf("there were more than %d %s; those with the most requests are kept apart, and the rest are added up as %q", heaviest.MaxValues, what, profile.Other)
		}
		if table[profile.Other].OutputTokensPerS == nil {
			note += ", which has no rate because its wall_s is only an upper bound"
		}
		notes = append(notes, note)
	}
	var partial []string
	for _, value := range slices.Sorted(maps.Keys(table)) {
		if table[value].MissedAtMost > 0 {
			partial = append(partial, value)
		}
	}
	if len(partial) > 0 {
		notes = append(notes, fmt.Sprintf("some %s were not kept apart all the time, so up to missed_at_most more of their requests are under %q: %s",
			what, profile.Other, text.List(partial)))
	}
	return notes
}

// leaveOutWarmups corrects the figures of the whole run that set the measured
// requests' tokens against something that warm-ups also used: time, and energy.
func leaveOutWarmups(run *profile.Run) {
	t, total := run.Throughput, &run.Total
	if t == nil || total.Tokens == nil {
		return
	}
	tokens := float64(*total.Tokens)
	if t.WarmupS != nil {
		total.TokensPerS = over(&tokens, ptr(total.WallS-*t.WarmupS))
	}
	if t.WarmupTokens == nil {
		return
	}
	for i := range total.GPUs {
		if perToken := total.GPUs[i].JoulesPerToken; perToken != nil {
			total.GPUs[i].JoulesPerToken = ptr(*perToken * tokens / (tokens + float64(*t.WarmupTokens)))
		}
	}
}
