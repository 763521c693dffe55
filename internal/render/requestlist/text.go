package requestlist

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// pageRows is how many rows are aligned together, under one header.
const pageRows = 1000

// textWriter writes a table for people. A column that is empty throughout is left out.
type textWriter struct {
	to      io.Writer
	pending []profile.Request
	begun   bool
}

func (w *textWriter) Write(r profile.Request) error {
	w.pending = append(w.pending, r)
	if len(w.pending) < pageRows {
		return nil
	}
	return w.writePage()
}

func (w *textWriter) Close() error { return w.writePage() }

func (w *textWriter) writePage() error {
	if len(w.pending) == 0 {
		return nil
	}
	zone, _ := w.pending[0].StartedAt.Local().Zone()
	table := summary.Table{Header: []string{
		"id", "started (" + zone + ")", "offset", "outcome", "latency ms", "queue ms", "TTFT ms", "TPOT ms", "worst gap ms",
		"prompt", "cached", "output", "reasoning", "call for", "attributes", "error",
	}}
	for _, r := range w.pending {
		table.Rows = append(table.Rows, textRow(r))
	}
	var page summary.Summary
	page.Add(table)

	out := page.String() + "\n"
	if w.begun {
		out = "\n" + out
	}
	w.begun = true
	w.pending = w.pending[:0]
	_, err := io.WriteString(w.to, out)
	return err
}

func textRow(r profile.Request) []string {
	ttft, answered := r.TTFT()
	return []string{
		cmp.Or(r.ID, text.Absent),
		orAbsent(!r.StartedAt.IsZero(), r.StartedAt.Local().Format("01-02 15:04:05.000")),
		text.Offset(float64(r.Start) / 1e9),
		outcome(r),
		millis(int64(r.Latency())),
		orAbsent(r.HasQueue, millis(r.Queue)),
		orAbsent(answered, millis(int64(ttft))),
		orAbsent(r.TPOT > 0, millis(r.TPOT)),
		orAbsent(r.WorstGap > 0, millis(r.WorstGap)),
		orAbsent(r.PromptTokens > 0, text.Whole(r.PromptTokens)),
		orAbsent(r.HasCached, text.Whole(r.CachedTokens)),
		orAbsent(!r.Uncounted, text.Whole(r.OutputTokens)),
		orAbsent(r.ReasoningTokens > 0, text.Whole(r.ReasoningTokens)),
		orAbsent(r.Upstream, cmp.Or(r.ParentID, "a request")),
		cmp.Or(attributes(r), text.Absent),
		cmp.Or(r.Error, text.Absent),
	}
}

// outcome adds the kind of error, or else a status that is not the usual one.
func outcome(r profile.Request) string {
	switch {
	case r.ErrorKind != "":
		return r.Outcome + " " + r.ErrorKind
	case r.Status >= 300:
		return r.Outcome + " " + strconv.Itoa(r.Status)
	}
	return r.Outcome
}

// attributes adds the request's label, unless that only repeats its model.
func attributes(r profile.Request) string {
	all := r.Attrs.String()
	if r.Label != "" && r.Label != r.Attrs.Get("model") {
		all += " " + summary.Labels + "=" + r.Label
	}
	return strings.TrimSpace(all)
}

func millis(ns int64) string { return text.Number(float64(ns) / 1e6) }

func orAbsent(measured bool, figure string) string {
	if !measured {
		return text.Absent
	}
	return figure
}
