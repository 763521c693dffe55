package store

import (
	"errors"
	"slices"
)

// run is the journal's goroutine. It alone touches the disk, and never while it holds mu.
func (j *Journal) run(a *archive) {
	for closing := false; !closing; {
		<-j.wake
		var waiters []chan struct{}
		j.locked(func() {
			closing = j.closing
			waiters = j.waiters
			j.waiters = nil
		})
		j.writeChunks(a)
		j.writeSummaries(a)
		j.writeMissing(a.files)
		for _, settled := range waiters {
			close(settled)
		}
		j.writeFiles(a.files)
	}

	var whole bool
	j.locked(func() { whole = j.lostErr == nil })
	if whole {
		_ = a.files.Remove(missingFile) // It says nothing, so it does no harm if it stays.
	}
	err := a.files.Close()
	j.locked(func() { j.closeErr = err })
}

func (j *Journal) writeChunks(a *archive) {
	for {
		c, ok := j.takeChunk()
		if !ok {
			return
		}
		j.finishChunk(c, a.writeChunk(c))
	}
}

func (j *Journal) takeChunk() (Chunk, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.chunks) == 0 {
		return Chunk{}, false
	}
	c := j.chunks[0]
	j.chunks = slices.Delete(j.chunks, 0, 1)
	return c, true
}

// finishChunk takes in the result of writing a chunk.
func (j *Journal) finishChunk(c Chunk, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queued -= len(c.Data)
	if err == nil {
		j.written = c.Until
		if c.Whole && !j.hole {
			j.lostErr = nil
		}
		return
	}

	j.lostErr = err
	j.noteMissing(c)
	// The chunks up to the next whole one depend on the one that was lost.
	for len(j.chunks) > 0 && !j.chunks[0].Whole {
		j.noteMissing(j.chunks[0])
		j.dropChunks(1)
	}
	if len(j.chunks) == 0 {
		j.hole = true
	}
}

// writeSummaries stops at the first that fails, and leaves the rest for the next time.
func (j *Journal) writeSummaries(a *archive) {
	_, waiting := j.Folder()
	for _, s := range waiting {
		err := a.writeSummary(s)
		j.locked(func() { j.summaryErr = err })
		if err != nil {
			return
		}
		j.locked(func() { j.dropSummary(s) })
	}
}

func (j *Journal) writeMissing(files Files) {
	var missing *Missing
	j.locked(func() {
		missing = j.missing
		j.missing = nil
	})
	if missing != nil {
		_ = files.Overwrite(missingFile, missing.encode()) // There is no other place to say it.
	}
}

func (j *Journal) writeFiles(files Files) {
	var waiting map[string][]byte
	j.locked(func() {
		if len(j.replace) > 0 {
			waiting = j.replace
			j.replace = map[string][]byte{}
		}
	})
	if waiting == nil {
		return
	}
	var errs []error
	for name, data := range waiting {
		errs = append(errs, files.Replace(name, data))
	}
	j.locked(func() { j.replaceErr = errors.Join(errs...) })
}
