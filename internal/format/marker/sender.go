package marker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBacklog bounds the bytes that wait to be written, which is about 80,000
	// tokens. Past it events are dropped, and their numbers show that.
	maxBacklog = 8 << 20
	// retryEvery is how often a failed write is tried again, as on a full disk.
	retryEvery = 20 * time.Millisecond
	// checkEvery is how often a busy Sender makes sure that scope still reads.
	checkEvery = 100 * time.Millisecond
	// maxFlushWait bounds Flush's wait for a disk.
	maxFlushWait = 100 * time.Millisecond
	// A disk that takes longer than slowWrite is not waited for, until it recovers.
	slowWrite = 50 * time.Millisecond
)

// A Sender appends numbered events to a file of markers. Its methods are safe for
// concurrent use.
//
// Events go into a backlog, which a goroutine writes out, so a stalled or full disk
// does not hold the program up. That goroutine runs only while there is a backlog.
type Sender struct {
	file     io.Writer
	inMemory bool // the file is not on a disk, so a write to it cannot stall
	look     func() readerState
	name     string
	ids      atomic.Int64

	// writeMu lets one write happen at a time. It is taken before mu.
	writeMu   sync.Mutex
	reader    readerState // as of checkedAt
	checkedAt int64

	mu      sync.Mutex
	state   senderState
	backlog []byte // whole lines, apart from the rest of one that a full disk cut
	seq     int64  // of the last event, whether it was kept or dropped
	dropped bool   // the last event was dropped
	written int64  // bytes, since the start
	slow    bool   // the last write was slow or failed, or Flush gave up on it
}

type senderState uint8

const (
	idle    senderState = iota // no goroutine is writing
	writing                    // a goroutine is, and will go on until the backlog is empty
	retired                    // scope is gone, so nothing more is written
)

// A readerState is how scope is getting on with the file.
type readerState uint8

const (
	keepingUp readerState = iota
	farBehind             // it has over MaxUnread bytes still to read
	gone
)

var errFarBehind = errors.New("scope is too far behind")

// NewSender returns a Sender for the file at path.
func NewSender(path string) (*Sender, error) {
	// Opening a pipe could block the program.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a file")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	inMemory := isInMemory(file)
	isScopes := strings.HasPrefix(filepath.Base(path), FilePrefix)
	return newSender(file, inMemory, func() readerState {
		switch {
		case isScopes && !isLocked(file):
			return gone
		case isScopes && inMemory && spaceUsed(file) > MaxUnread:
			return farBehind
		}
		return keepingUp
	}), nil
}

func newSender(file io.Writer, inMemory bool, look func() readerState) *Sender {
	// A process ID would not do for the name: two containers can have the same one.
	return &Sender{file: file, inMemory: inMemory, look: look, name: rand.Text()[:8]}
}

// NewID returns an id for a phase or a request, which no other sender uses.
func (s *Sender) NewID() string { return s.name + "-" + strconv.FormatInt(s.ids.Add(1), 10) }

// Send numbers an event and adds it to the backlog. It never waits for the file.
func (s *Sender) Send(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == retired {
		return
	}
	s.enqueue(e)
	if s.state == idle {
		s.state = writing
		go s.writeUntilEmpty()
	}
}

// enqueue needs mu.
func (s *Sender) enqueue(e Event) {
	s.seq++
	s.dropped = true
	if len(s.backlog) >= maxBacklog {
		return
	}
	e.From = s.name
	e.Seq = s.seq
	line, err := json.Marshal(&e)
	if err != nil {
		return
	}
	s.backlog = append(s.backlog, line...)
	s.backlog = append(s.backlog, '\n')
	s.dropped = false
}

// Flush gets the backlog into the file, in case the program is about to exit. If the
// file is on a disk, Flush waits only briefly, and not at all for one that is slow.
func (s *Sender) Flush() {
	if s.inMemory {
		_ = s.writeBacklog() // The goroutine that Send started will try again.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.written + int64(len(s.backlog))
	deadline := time.Now().Add(maxFlushWait)
	// This polls, because a program may call it inside a testing/synctest bubble,
	// where sharing a channel with goroutines outside is a fatal error.
	for try := 0; s.state == writing && s.written < target && !s.slow; try++ {
		s.mu.Unlock()
		pause(try)
		s.mu.Lock()
		if time.Now().After(deadline) {
			s.slow = true
		}
	}
}

// pause gives the writing goroutine time. A healthy write takes microseconds, and the
// shortest sleep about a millisecond, so the first tries only yield.
func pause(try int) {
	if try < 1000 {
		runtime.Gosched()
	} else {
		time.Sleep(time.Millisecond)
	}
}

func (s *Sender) writeUntilEmpty() {
	for {
		if err := s.writeBacklog(); err != nil {
			time.Sleep(retryEvery)
		}
		if s.stopIfEmpty() {
			return
		}
	}
}

// stopIfEmpty reports whether the writing goroutine has nothing left to do.
func (s *Sender) stopIfEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.state == retired:
		return true
	case len(s.backlog) > 0:
		return false
	case s.dropped:
		// No later event may come whose number would show the loss.
		s.enqueue(Event{Event: Sync})
		return false
	}
	s.state = idle
	return true
}

// writeBacklog makes one write, so that lines from several processes do not mix.
func (s *Sender) writeBacklog() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.checkReader()
	if s.reader == farBehind {
		return errFarBehind
	}

	s.mu.Lock()
	batch := s.backlog // Send only appends, so these bytes do not change.
	s.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}

	began := time.Now()
	n, err := s.file.Write(batch)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.slow = err != nil || time.Since(began) > slowWrite
	s.written += int64(n)
	s.backlog = s.backlog[n:]
	return err
}

// checkReader brings s.reader up to date now and then, and stops the Sender for good
// once scope is gone. It needs writeMu.
func (s *Sender) checkReader() {
	if Now()-s.checkedAt < int64(checkEvery) {
		return
	}
	s.checkedAt = Now()
	s.reader = s.look()
	if s.reader != gone {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = retired
	s.backlog = nil
}
