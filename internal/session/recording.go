package session

import (
	"bytes"
	"errors"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// retryEvery spaces out attempts to go on after the disk has failed: each
	// costs a checkpoint.
	retryEvery = 5 * time.Second
	// maxUnflushed bounds the records that wait, however often Report is called.
	maxUnflushed = 2000
)

// A recording gives each record to the fold and to the journal, and keeps the
// two equal: where the journal loses records, it sends a checkpoint instead.
type recording struct {
	journal *store.Journal
	fold    *analyze.Fold
	chart   *chart.Chart
	latest  profile.Values // of the last regular tick
	header  profile.Record
	limit   int64

	writer    *profile.Writer
	out       bytes.Buffer
	unflushed int
	size      int64 // of the current file
	retried   time.Time
}

func newRecording(journal *store.Journal, fold *analyze.Fold, header *profile.Header, limit int64) *recording {
	r := &recording{journal: journal, fold: fold, chart: chart.New(chart.PagePoints), header: profile.Record{Header: header}, limit: limit}
	r.writer = profile.NewWriter(&r.out)
	r.add(r.header)
	return r
}

func (r *recording) add(rec profile.Record) {
	// A record that cannot be written stays out of the fold too.
	if err := r.writer.Write(rec); err != nil {
		rec = profile.Record{Note: "a record was dropped: " + err.Error()}
		_ = r.writer.Write(rec) // a note always encodes
	}
	_ = r.fold.Add(rec) // only a checkpoint can fail
	if r.chart.Add(rec); rec.Tick != nil && rec.Tick.Paced {
		r.latest = append(r.latest[:0], rec.Tick.Values...)
	}
	r.unflushed++
}

func (r *recording) bound() {
	if r.unflushed > maxUnflushed {
		r.flush(false)
	}
}

func (r *recording) take() []byte {
	_ = r.writer.Flush() // a bytes.Buffer takes everything
	data := bytes.Clone(r.out.Bytes())
	r.out.Reset()
	r.unflushed = 0
	return data
}

func (r *recording) flush(last bool) {
	chunk := store.Chunk{Data: r.take()}
	// Each of the two files gets half of the limit, less room for its last chunk.
	full := r.size+int64(len(chunk.Data)) > r.limit*45/100
	switch lost := r.journal.Lost(); {
	case lost != nil && !last && time.Since(r.retried) < retryEvery:
		return
	case lost != nil:
		r.retried = time.Now()
		chunk = r.checkpoint("part of the recording's detail was lost, though totals are whole: " + lost.Error())
	case full:
		if r.size+int64(len(chunk.Data)) <= r.limit*49/100 { // or its detail would be in neither file
			r.journal.Append(chunk)
		}
		chunk = r.checkpoint("the recording reached its limit of " + text.Bytes(r.limit) + " and keeps only recent detail; totals are whole")
	}
	if chunk.Restart = full && chunk.Whole; chunk.Restart {
		r.size = 0
		// Or the checkpoint alone would fill each new file.
		if least := 8 * int64(len(chunk.Data)); r.limit < least/2 {
			r.limit = least
			r.add(profile.Record{Note: "the run's totals alone nearly filled the disk limit, so it was raised to " + text.Bytes(least)})
		}
	}
	r.size += int64(len(chunk.Data))
	r.journal.Append(chunk)
}

func (r *recording) checkpoint(why string) store.Chunk {
	_ = r.fold.Add(profile.Record{Note: text.Clip(why, 512)})
	state, err := r.fold.Checkpoint()
	if err == nil {
		err = errors.Join(r.writer.Write(r.header), r.writer.Write(state))
	}
	if err != nil {
		_ = r.fold.Add(profile.Record{Note: err.Error()})
	}
	return store.Chunk{Data: r.take(), Whole: err == nil}
}
