package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// writeGroups writes CSV with a row for each group, then one for the whole run.
func writeGroups(w io.Writer, s *Source) error {
	s.tellCoverage()
	header := []string{"group", "count", "tokens"}
	for _, kind := range figures.OfRun {
		header = append(header, kind.Name)
	}
	header = append(header, "cores_mean", "verdict")

	rows := [][]string{header}
	for _, name := range append(s.Run.GroupNames(), profile.TotalName) {
		group := s.Run.Group(name)
		// Some figures belong to the whole run only, so a group leaves their cells empty.
		cells := map[string]string{
			"group":      text.Cell(name),
			"count":      text.Whole(group.Count),
			"tokens":     cell(group.Tokens),
			"cores_mean": cell(group.CPU.CoresMean),
			"verdict":    text.Cell(s.Run.Diagnosis.Verdicts[name].Cause),
		}
		for _, kind := range figures.Kinds(name) {
			cells[kind.Name] = cell(kind.Of(s.Run, group))
		}
		row := make([]string, len(header))
		for i, column := range header {
			row[i] = cells[column]
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// writeSplit writes CSV with a row for each value of an attribute.
func writeSplit(w io.Writer, s *Source) error {
	s.tellCoverage()
	header := []string{
		text.Cell(s.opts.By), "ok", "failed", "cancelled", "empty", "missed_at_most",
		"prompt_tokens", "cached_tokens", "output_tokens", "output_tokens_per_s", "decode_tokens_per_s",
	}
	for _, name := range []string{"ttft", "itl", "tpot", "latency"} {
		header = append(header, name+"_p50_ms", name+"_p99_ms")
	}

	rows := [][]string{header}
	values := s.split()
	for _, value := range slices.Sorted(maps.Keys(values)) {
		t := values[value]
		if t == nil {
			continue
		}
		n := t.Requests
		row := []string{
			text.Cell(value), text.Whole(n.OK), text.Whole(n.Failed), text.Whole(n.Cancelled), text.Whole(n.Empty), text.Whole(t.MissedAtMost),
			cell(t.PromptTokens), cell(t.CachedTokens), text.Whole(t.OutputTokens), cell(t.OutputTokensPerS), cell(t.DecodeTokensPerS),
		}
		for _, dist := range []*profile.Dist{t.TTFTMS, t.ITLMS, t.TPOTMS, t.LatencyMS} {
			if dist == nil {
				row = append(row, "", "")
			} else {
				row = append(row, text.Exact(dist.P50), text.Exact(dist.P99))
			}
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// cell is empty for what was not measured.
func cell[N int64 | float64](v *N) string {
	if v == nil {
		return ""
	}
	return text.Exact(float64(*v))
}

// tellCoverage says what a stretch really covers, for a format that has no heading to say it in.
func (s *Source) tellCoverage() {
	stretch := s.Run.Stretch
	if stretch != nil && stretch.ResolutionS > 0 {
		s.tell("only summaries are left of that time, so this covers " + text.Period(stretch.From, stretch.To))
	}
	if stretch != nil && stretch.MissingS > 0 {
		s.tell("nothing was kept of " + text.Seconds(stretch.MissingS) + " of that time")
	}
}
