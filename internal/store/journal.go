package store

import (
	"errors"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
)

const (
	// maxQueued bounds the compressed bytes that wait for a stalled disk.
	maxQueued = 2 << 20
	// openWait and closeWait are how long a stalled disk can hold up Start and Stop.
	openWait   = time.Second
	closeWait  = 3 * time.Second
	settleWait = 100 * time.Millisecond
)

// ErrStalled is the error while the disk does not answer.
var ErrStalled = errors.New("the disk is not answering")

// A Chunk is a run of whole gzip members for the recording.
type Chunk struct {
	Data []byte
	// Whole means that it starts with a header and a checkpoint, and so needs
	// nothing that came before.
	Whole bool
	// Restart means that it is whole, and begins a new file.
	Restart bool
}

// A Journal writes to Files from a goroutine of its own. When a chunk is lost
// to a full or stalled disk, it drops those that follow until a whole one comes.
type Journal struct {
	files Files
	wake  chan struct{}
	done  <-chan struct{}

	mu       sync.Mutex
	chunks   []Chunk
	queued   int
	waiters  []chan struct{}
	replace  map[string][]byte
	hole     bool  // a chunk was lost, and no whole one has been queued since
	lost     error // why; it stands until a whole chunk is written
	fatal    error
	replaced error
	opened   bool
	closing  bool
}

// Open starts a Journal, and waits briefly for files to open. note takes what
// there is to say.
func Open(files Files, note func(string)) *Journal {
	j := &Journal{files: files, wake: make(chan struct{}, 1), replace: map[string][]byte{}}
	opened := make(chan struct{})
	j.done = guard.Go("writing the recording", note, func() {
		remark, err := files.Open()
		if remark != "" {
			note(remark)
		}
		j.locked(func() { j.opened, j.fatal = true, err })
		close(opened)
		if err == nil {
			j.run()
		}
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
func (j *Journal) send(f func()) {
	j.locked(f)
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// Append queues a chunk, which the Journal keeps.
func (j *Journal) Append(c Chunk) {
	j.send(func() {
		if c.Whole && j.queued > maxQueued { // it stands for all that waits
			for _, waiting := range j.chunks {
				j.queued -= len(waiting.Data)
				c.Restart = c.Restart || waiting.Restart
			}
			j.chunks = nil
		}
		switch {
		case j.fatal != nil, j.hole && !c.Whole:
		case j.queued > maxQueued && !c.Whole:
			j.hole, j.lost = true, ErrStalled
		default:
			j.chunks, j.queued, j.hole = append(j.chunks, c), j.queued+len(c.Data), false
		}
	})
}

// Replace queues a whole file, in place of any version of it that still waits.
func (j *Journal) Replace(name string, data []byte) {
	j.send(func() {
		if j.fatal == nil {
			j.replace[name] = data
		}
	})
}

// Settle waits briefly for what is queued to be written.
func (j *Journal) Settle() {
	settled, working := make(chan struct{}), false
	j.send(func() {
		if working = j.opened && j.fatal == nil && !j.closing; working {
			j.waiters = append(j.waiters, settled)
		}
	})
	if working {
		guard.Wait(settleWait, settled)
	}
}

// Lost returns why the recording needs a whole chunk to go on, or nil.
func (j *Journal) Lost() (err error) {
	j.locked(func() {
		if j.hole {
			err = j.lost
		}
	})
	return err
}

// Err returns why the files are not being written, or nil.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.opened {
		return ErrStalled
	}
	for _, err := range []error{j.fatal, j.lost, j.replaced} {
		if err != nil {
			return err
		}
	}
	return nil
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

func (j *Journal) run() {
	for closing := false; !closing; {
		<-j.wake
		var waiters []chan struct{}
		j.locked(func() { closing, waiters, j.waiters = j.closing, j.waiters, nil })
		for more := true; more; {
			more = j.writeChunk()
		}
		for _, settled := range waiters {
			close(settled)
		}
		j.writeFiles()
	}
	if err := j.files.Close(); err != nil {
		j.locked(func() { j.fatal = err })
	}
}

func (j *Journal) writeChunk() (more bool) {
	var c Chunk
	j.locked(func() {
		if more = len(j.chunks) > 0; more {
			c, j.chunks[0], j.chunks = j.chunks[0], Chunk{}, j.chunks[1:]
		}
	})
	if !more {
		return false
	}
	write := j.files.Append
	if c.Restart {
		write = j.files.Restart
	}
	err := write(c.Data)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.queued -= len(c.Data)
	if err != nil {
		j.lost = err
		for len(j.chunks) > 0 && !j.chunks[0].Whole {
			j.queued, j.chunks = j.queued-len(j.chunks[0].Data), j.chunks[1:]
		}
		j.hole = j.hole || len(j.chunks) == 0
	} else if c.Whole && !j.hole {
		j.lost = nil
	}
	return true
}

func (j *Journal) writeFiles() {
	var files map[string][]byte
	j.locked(func() {
		if len(j.replace) > 0 {
			files, j.replace = j.replace, map[string][]byte{}
		}
	})
	var errs []error
	for name, data := range files {
		errs = append(errs, j.files.Replace(name, data))
	}
	if files != nil {
		j.locked(func() { j.replaced = errors.Join(errs...) })
	}
}
