// Package tiers turns the records of an open profile into the blocks of its files.
//
// It stands between package session, which feeds it, and package store, which
// writes what it makes. Each record goes to three places:
//
//   - the recording, which keeps the detail of the recent past;
//   - a fold of the whole run, from which run.json is made;
//   - a fold of the current minute. When the minute is over, that fold is stored as
//     a summary. Five such summaries are merged into one of the next tier, and so on
//     up, so that some summary covers every moment of the run's life.
//
// Package replay reads the result. The package comment of store defines the terms.
package tiers

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// retryEvery spaces out attempts to go on after the disk has failed, since each
	// costs a checkpoint.
	retryEvery = int64(5 * time.Second)
	// maxKeptBuffer is the largest buffer that is kept for the next block. A checkpoint
	// or a flood can need a far larger one.
	maxKeptBuffer = 128 << 10
)

// A Writer writes one run. It never waits for the disk, and it is not safe for
// concurrent use.
type Writer struct {
	journal *store.Journal
	header  profile.Record
	limit   int64
	whole   *analyze.Fold
	ladder  *ladder
	now     int64 // the time of the latest tick

	lines     *profile.Writer // writes to member
	member    bytes.Buffer
	blocks    []byte // sealed since the last flush
	sealed    int64  // the time that the sealed detail reaches
	lastBatch int64  // the time of the latest batch
	unflushed int    // records since the last flush

	fileSize       int64 // of the recording's current file
	fileFrom       int64 // the time at which that file begins
	keptFrom       int64 // the time before which the detail has been dropped
	checkpointSize int64
	nextRetry      int64
}

// Open starts the run that header describes, in files that may take limit bytes.
// note takes what there is to say about the files.
func Open(files store.Files, header *profile.Header, limit int64, note func(string)) *Writer {
	w := &Writer{header: profile.Record{Header: header}, limit: limit, whole: analyze.New()}
	w.lines = profile.NewWriter(&w.member)
	_ = w.lines.Write(w.header) // if it cannot be encoded, Add says so
	w.journal = store.Open(files, bytes.Clone(w.takeMember()), note)
	w.ladder = newLadder(w.journal, header.StartedAt, limit)
	w.Add(w.header)
	return w
}

// Journal returns the journal that the Writer writes through.
func (w *Writer) Journal() *store.Journal { return w.journal }

// Run returns the whole run so far, without a diagnosis.
func (w *Writer) Run() *profile.Run { return w.whole.Run(true) }

// Now returns the time of the latest tick.
func (w *Writer) Now() time.Duration { return time.Duration(w.now) }

// Unflushed returns how many records have been added since the last flush.
func (w *Writer) Unflushed() int { return w.unflushed }

// Unsaved returns the summaries that are held in memory. Together they cover the
// whole run, up to the latest record.
func (w *Writer) Unsaved() []store.Summary { return w.ladder.unsaved(w.now) }

// Add takes a record, and keeps no reference to a tick. It may change a batch.
func (w *Writer) Add(rec profile.Record) {
	if rec.Tick != nil && rec.Tick.T > w.now {
		w.advance(rec.Tick.T)
	}
	if rec.Clock != nil {
		w.ladder.followClock(*rec.Clock)
	}
	if rec.Batch != nil {
		w.addBatch(rec.Batch)
		return
	}
	w.write(rec)
}

// advance moves the time on. A minute that is over ends here and not at the flush,
// because until now more records of its last moment could still have come.
func (w *Writer) advance(now int64) {
	if w.ladder.due {
		w.cutMinute()
	}
	w.now = now
}

func (w *Writer) cutMinute() {
	w.sealDetail()
	if err := w.ladder.cut(w.now); err != nil {
		w.write(profile.Record{Note: "a summary of the history was dropped: " + err.Error()})
	}
}

// addBatch gives the records of requests a block of their own, so that they can be
// read without the ticks, and kept for longer.
func (w *Writer) addBatch(b *profile.Batch) {
	from := max(w.lastBatch, w.sealed)
	w.lastBatch = w.now
	if len(b.Listed) == 0 && b.Unlisted == 0 {
		w.write(profile.Record{Batch: b})
		return
	}
	rest := *b
	rest.Listed = nil
	rest.Unlisted = 0
	w.write(profile.Record{Batch: &rest})
	w.sealDetail()
	for i := range b.Listed {
		b.Listed[i].StartedAt = time.Time{} // it follows from Start, so it need not be stored
	}
	w.write(profile.Record{Batch: &profile.Batch{Listed: b.Listed, Unlisted: b.Unlisted}})
	w.seal(store.KindRequests, store.Span{From: from, To: w.now})
}

func (w *Writer) write(rec profile.Record) {
	// A record that cannot be written stays out of the folds too, so that a replay
	// still equals the live run.
	if err := w.lines.Write(rec); err != nil {
		rec = profile.Record{Note: "a record was dropped: " + err.Error()}
		_ = w.lines.Write(rec) // a note always encodes
	}
	w.fold(rec)
	w.unflushed++
}

func (w *Writer) fold(rec profile.Record) {
	// Only a checkpoint can fail to fold, and none comes this way.
	_ = w.whole.Add(rec)
	_ = w.ladder.minute.Add(rec)
}

// takeMember compresses the records written since the last call. The result is
// valid until the next.
func (w *Writer) takeMember() []byte {
	w.member.Reset()
	_ = w.lines.Flush() // a bytes.Buffer takes everything
	member := w.member.Bytes()
	if len(member) > maxKeptBuffer {
		w.member = bytes.Buffer{}
	}
	return member
}

func (w *Writer) seal(kind store.Kind, span store.Span) {
	if member := w.takeMember(); len(member) > 0 {
		w.blocks = store.AppendBlock(w.blocks, kind, span, member)
	}
}

func (w *Writer) sealDetail() {
	w.seal(store.KindDetail, store.Span{From: w.sealed, To: w.now})
	w.sealed = w.now
}

// takeChunk returns the blocks that are sealed.
func (w *Writer) takeChunk(last bool) store.Chunk {
	c := store.Chunk{Data: w.blocks, Until: w.now, Last: last, Budget: w.budget()}
	w.blocks = nil
	return c
}

func (w *Writer) budget() store.Budget {
	limit, _ := w.journal.Limit(w.limit)
	return store.Budget{Limit: limit, Checkpoint: w.checkpointSize}
}

// Flush hands what was added to the journal. Call it only after a batch, or a tick
// that has none. last means that nothing will follow.
func (w *Writer) Flush(last bool) {
	w.sealDetail()
	w.unflushed = 0
	chunk := w.takeChunk(last)
	size := w.fileSize + int64(len(chunk.Data))
	full := size > chunk.Budget.DetailFile()
	// A chunk that alone would break the limit is left to the checkpoint and the summaries.
	tooLarge := size > chunk.Budget.Limit*47/100
	if full {
		w.keptFrom = w.fileFrom
	}
	if full && tooLarge {
		w.keptFrom = w.now
	}

	// Under a small limit, the detail can go before its minute is over. The minute
	// then ends early, or no file would hold that time if the run ended now.
	w.ladder.check(w.now, w.keptFrom)
	if last && w.ladder.from < w.keptFrom {
		w.cutMinute()
	}

	lostSince, lost := w.journal.Lost()
	switch {
	case lost != nil && !last && w.now < w.nextRetry:
		w.journal.Append(chunk) // it is dropped, but the journal learns how much is missing
	case lost != nil:
		w.nextRetry = w.now + retryEvery
		w.noteLoss(lostSince, lost)
		w.checkpoint(full, last)
	case full:
		if !tooLarge {
			w.journal.Append(chunk)
		}
		if _, onDisk := w.journal.Limit(w.limit); onDisk {
			w.fold(profile.Record{Note: "the recording's detail reached its limit, which is a part of the " + text.Bytes(w.limit) +
				" on disk; older times are kept as summaries, and totals are whole"})
		}
		w.checkpoint(true, last)
	default:
		w.fileSize = size
		w.journal.Append(chunk)
	}
}

// checkpoint writes the whole run's state, so that the recording can go on without
// what came before. restart makes it the start of a new file.
func (w *Writer) checkpoint(restart, last bool) {
	state, err := w.whole.Checkpoint()
	if err == nil {
		err = errors.Join(w.lines.Write(w.header), w.lines.Write(state))
	}
	if err != nil {
		w.write(profile.Record{Note: err.Error()})
		return
	}
	w.seal(store.KindCheckpoint, store.Span{From: w.now, To: w.now})
	w.checkpointSize = int64(len(w.blocks))

	// Keep the limit above four checkpoints. Below that, each new file would be full
	// as soon as it began.
	if restart && w.limit < 4*w.checkpointSize {
		w.limit = 8 * w.checkpointSize
		w.write(profile.Record{Note: "the run's totals alone nearly filled the disk limit, so it was raised to " + text.Bytes(w.limit)})
		w.sealDetail()
	}
	chunk := w.takeChunk(last)
	chunk.Whole = true
	chunk.Restart = restart
	if restart {
		w.fileSize = 0
		w.fileFrom = w.now
	}
	w.fileSize += int64(len(chunk.Data))
	w.journal.Append(chunk)
}

// noteLoss says where the recording has a hole. The note is in the checkpoint that
// ends the hole, and the disk may refuse many checkpoints first. So it names only the
// start: every attempt then gives the same note, and the fold keeps one.
func (w *Writer) noteLoss(since int64, cause error) {
	note := fmt.Sprintf("from %s, the recording's detail was lost for as long as the disk refused it, though totals are whole: %v",
		text.Seconds(float64(since)/1e9), cause)
	w.fold(profile.Record{Note: text.Clip(note, 512)})
}
