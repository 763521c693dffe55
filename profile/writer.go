package profile

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"strconv"
)

// maxKeptLines is the largest buffer that a Writer keeps between flushes. A checkpoint
// can need a far larger one.
const maxKeptLines = 1 << 20

// A Writer writes a recording: JSON Lines in a series of gzip members. Each
// Flush ends a member, so what was flushed stands on its own, with a checksum.
type Writer struct {
	w     io.Writer
	gz    *gzip.Writer
	lines []byte
}

// NewWriter returns a Writer to w. The first record must be a header.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write adds a record, which stays in memory until the next Flush.
func (w *Writer) Write(r Record) error {
	if r.Tick != nil {
		w.lines = r.Tick.appendLine(w.lines)
		return nil
	}
	stored := storedRecord{Record: r}
	if r.Batch != nil && r.Batch.holdsOnlyRequests() {
		stored = storedRecord{Listed: columnsOf(r.Batch)}
	}
	line, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	w.lines = append(w.lines, line...)
	w.lines = append(w.lines, '\n')
	return nil
}

// Flush compresses and writes the records added since the last Flush.
func (w *Writer) Flush() error {
	lines := w.lines
	if len(lines) == 0 {
		return nil
	}
	w.lines = lines[:0]
	if cap(lines) > maxKeptLines {
		w.lines = nil
	}
	if w.gz == nil {
		w.gz, _ = gzip.NewWriterLevel(w.w, gzip.BestSpeed) // The level is valid.
	}
	w.gz.Reset(w.w)
	if _, err := w.gz.Write(lines); err != nil {
		return err
	}
	return w.gz.Close()
}

// appendLine encodes t without reflection or allocation. Ticks are nearly all that a
// profile writes, and its allocations would show in the figures that it takes.
func (t *Tick) appendLine(b []byte) []byte {
	b = append(b, `{"tick":{"t":`...)
	b = strconv.AppendInt(b, t.T, 10)
	b = appendField(b, `,"took":`, t.Took)
	if t.Paced {
		b = append(b, `,"paced":true`...)
	}
	if t.Summary {
		b = append(b, `,"summary":true`...)
	}
	if t.Source != "" {
		b = append(b, `,"source":`...)
		b = appendString(b, t.Source)
	}
	b = appendField(b, `,"overlap":`, t.Overlap)
	if len(t.Values) > 0 {
		b = append(b, `,"values":`...)
		b = t.Values.appendJSON(b)
	}
	if len(t.Groups) > 0 {
		b = append(b, `,"groups":[`...)
		for i := range t.Groups {
			if i > 0 {
				b = append(b, ',')
			}
			b = t.Groups[i].appendJSON(b)
		}
		b = append(b, ']')
	}
	return append(b, "}}\n"...)
}

func (a *Activity) appendJSON(b []byte) []byte {
	b = append(b, `{"group":`...)
	b = appendString(b, a.Group)
	b = appendField(b, `,"begun":`, a.Begun)
	b = appendField(b, `,"tokens":`, a.Tokens)
	b = appendField(b, `,"wall":`, a.Wall)
	b = appendField(b, `,"busy":`, a.Busy)
	b = appendField(b, `,"overlap":`, a.Overlap)
	b = appendField(b, `,"open":`, a.Open)
	b = appendField(b, `,"since":`, a.Since)
	b = appendField(b, `,"until":`, a.Until)
	return append(b, '}')
}

// appendField appends a key and its value, unless the value is 0.
func appendField(b []byte, key string, v int64) []byte {
	if v == 0 {
		return b
	}
	b = append(b, key...)
	return strconv.AppendInt(b, v, 10)
}
