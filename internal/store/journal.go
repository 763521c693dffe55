package store

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
)

const (
	// maxQueued bounds the bytes of chunks that wait for a stalled disk. Summaries
	// may take as much again.
	maxQueued = 2 << 20
	// openWait and closeWait are how long a stalled disk can hold up Start and Stop.
	openWait  = time.Second
	closeWait = 3 * time.Second
)

// ErrStalled is the error while the disk does not answer.
var ErrStalled = errors.New("the disk is not answering")

// A Chunk is the blocks of one flush, for the recording.
type Chunk struct {
	Data []byte
	// Until is how long the run had lasted, in nanoseconds.
	Until int64
	// Whole means that it starts with a header and a checkpoint, and so needs
	// nothing that came before.
	Whole bool
	// Restart means that it is whole, and begins a new file.
	Restart bool
	// Last means that the profile has stopped.
	Last   bool
	Budget Budget
}

// A Summary is a block for one of [Tiers].
type Summary struct {
	Block
	Tier int
}

// A Journal writes a run's files from a goroutine of its own, so that no caller
// waits for the disk.
//
// When a chunk is lost to a full or stalled disk, the recording has a hole. The
// chunks that follow make no sense without the lost one, so the Journal drops them
// until a whole one comes. Summaries stand alone, so they wait for the disk to recover.
type Journal struct {
	wake chan struct{}
	done <-chan struct{}

	mu    sync.Mutex
	files Files // nil until they are open

	// What waits to be written.
	chunks    []Chunk
	queued    int // the bytes of chunks, and of the one being written
	summaries []Summary
	replace   map[string][]byte
	missing   *Missing
	waiters   []chan struct{}
	closing   bool

	hole    bool  // a chunk was lost, and no whole one has been queued since
	written int64 // the time that the recording on disk reaches

	noDirErr   error // why the files are only in memory
	lostErr    error // why a chunk was lost; it stands until a whole one is written
	summaryErr error
	replaceErr error
	closeErr   error
}

// Open starts a Journal, and waits briefly for files to open. If they cannot be
// opened, it keeps a small recording in memory. header is the run's header as a
// gzip member, and note takes what there is to say.
func Open(files Files, header []byte, note func(string)) *Journal {
	j := &Journal{wake: make(chan struct{}, 1), replace: map[string][]byte{}}
	opened := make(chan struct{})
	j.done = guard.Go("writing the recording", note, func() {
		remark, err := files.Open()
		if remark != "" {
			note(remark)
		}
		if err != nil {
			files = inMemory()
		}
		// If even this fails, the disk is full already, and the next write says so.
		_ = files.Overwrite(missingFile, Missing{}.encode())
		j.locked(func() {
			j.files = files
			j.noDirErr = err
		})
		close(opened)
		j.run(newArchive(files, header))
	})
	guard.Wait(openWait, opened)
	return j
}

func (j *Journal) locked(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f()
}

// send changes the work for the goroutine, and wakes it.
func (j *Journal) send(change func()) {
	j.locked(change)
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// Append queues a chunk, which the Journal keeps.
func (j *Journal) Append(c Chunk) {
	j.send(func() {
		full := j.queued > maxQueued
		switch {
		case c.Whole && full:
			// This chunk holds the totals so far, so those that are waiting can be dropped.
			c.Restart = c.Restart || slices.ContainsFunc(j.chunks, func(waiting Chunk) bool { return waiting.Restart })
			j.dropChunks(len(j.chunks))
		case c.Whole:
		case j.hole:
			j.noteMissing(c)
			return
		case full:
			j.hole = true
			j.lostErr = ErrStalled
			j.noteMissing(c)
			return
		}
		j.chunks = append(j.chunks, c)
		j.queued += len(c.Data)
		j.hole = false
	})
}

// dropChunks takes the first n chunks off the queue. It needs mu.
func (j *Journal) dropChunks(n int) {
	for _, c := range j.chunks[:n] {
		j.queued -= len(c.Data)
	}
	j.chunks = slices.Delete(j.chunks, 0, n)
}

// noteMissing queues word of a chunk that will not be written. It needs mu.
func (j *Journal) noteMissing(c Chunk) {
	if j.missing == nil || c.Until >= j.missing.Until {
		j.missing = &Missing{Until: c.Until, Stopped: c.Last, Reason: j.lostErr.Error()}
	}
}

// AppendSummary queues a summary. If too many wait, the finest are dropped, since
// coarser ones cover their time.
func (j *Journal) AppendSummary(s Summary) {
	j.send(func() {
		j.summaries = append(j.summaries, s)
		for len(j.summaries) > 1 && sizeOf(j.summaries) > maxQueued {
			finest := slices.MinFunc(j.summaries, func(a, b Summary) int { return cmp.Compare(a.Tier, b.Tier) })
			j.dropSummary(finest)
		}
	})
}

func sizeOf(summaries []Summary) (size int64) {
	for _, s := range summaries {
		size += s.size
	}
	return size
}

// dropSummary takes a summary off the queue, if it is still there. It needs mu.
func (j *Journal) dropSummary(s Summary) {
	j.summaries = slices.DeleteFunc(j.summaries, func(waiting Summary) bool { return waiting == s })
}

// Replace queues a whole file, in place of any version of it that still waits.
func (j *Journal) Replace(name string, data []byte) {
	j.send(func() { j.replace[name] = data })
}

// Settle waits, for at most limit, until the chunks and summaries that are queued
// have been written.
func (j *Journal) Settle(limit time.Duration) {
	settled := make(chan struct{})
	j.send(func() {
		if j.files == nil || j.closing {
			close(settled)
			return
		}
		j.waiters = append(j.waiters, settled)
	})
	if !guard.Wait(limit, settled) {
		j.locked(func() {
			j.waiters = slices.DeleteFunc(j.waiters, func(c chan struct{}) bool { return c == settled })
		})
	}
}

// Folder returns where the files can be read, or nil if the disk has not yet
// answered, and the summaries that have not reached it.
func (j *Journal) Folder() (Folder, []Summary) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.files, slices.Clone(j.summaries)
}

// Limit returns what the files may take, given the limit for a disk, and whether they are on one.
func (j *Journal) Limit(diskLimit int64) (limit int64, onDisk bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.noDirErr != nil {
		return min(diskLimit, memoryLimit), false
	}
	return diskLimit, true
}

// Lost returns why the recording needs a whole chunk to go on, or nil if it does
// not. since is the time that the recording will reach without one.
func (j *Journal) Lost() (since int64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.hole {
		return 0, nil
	}
	if n := len(j.chunks); n > 0 {
		return j.chunks[n-1].Until, j.lostErr
	}
	return j.written, j.lostErr
}

// Err returns why the files are not being written, or nil.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.files == nil {
		return ErrStalled
	}
	return cmp.Or(j.noDirErr, j.closeErr, j.lostErr, j.summaryErr, j.replaceErr)
}

// Close writes what is queued. If the disk is stalled it gives up waiting, and
// the writes go on behind.
func (j *Journal) Close() error {
	j.send(func() { j.closing = true })
	if !guard.Wait(closeWait, j.done) {
		return ErrStalled
	}
	return j.Err()
}
