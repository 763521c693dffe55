package requestlist

import (
	"encoding/csv"
	"io"
	"log/slog"
	"time"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// csvColumns are keys of a request's JSON. The attributes share one column,
// since which keys there are is known only at the end of the list.
var csvColumns = []string{
	"id", "started_at", "start_s", "outcome", "status", "attrs",
	"prompt_tokens", "cached_tokens", "output_tokens", "reasoning_tokens",
	"queue_ms", "ttft_ms", "tpot_ms", "worst_gap_ms", "latency_ms",
	"chunks", "last_token_ms", "label", "upstream", "parent_id", "error_kind", "error",
}

type csvWriter struct {
	out   *csv.Writer
	begun bool
}

func newCSVWriter(w io.Writer) *csvWriter { return &csvWriter{out: csv.NewWriter(w)} }

// begin writes the header, once. It waits for the first row or the end, so that
// a list that fails before either writes nothing.
func (w *csvWriter) begin() {
	if !w.begun {
		w.begun = true
		_ = w.out.Write(csvColumns) // The writer keeps its error for Close.
	}
}

func (w *csvWriter) Write(r profile.Request) error {
	w.begin()
	// A request's log value has the keys of its JSON, and lacks what was not measured.
	cells := map[string]string{}
	for _, field := range r.LogValue().Group() {
		cells[field.Key] = csvCell(field.Value)
	}
	cells["attrs"] = text.Cell(r.Attrs.String())

	row := make([]string, len(csvColumns))
	for i, column := range csvColumns {
		row[i] = cells[column]
	}
	return w.out.Write(row)
}

func csvCell(v slog.Value) string {
	switch v.Kind() {
	case slog.KindFloat64:
		return text.Exact(v.Float64())
	case slog.KindTime:
		return v.Time().Format(time.RFC3339Nano)
	}
	return text.Cell(v.String())
}

func (w *csvWriter) Close() error {
	w.begin()
	w.out.Flush()
	return w.out.Error()
}
