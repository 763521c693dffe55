package marker

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
)

// A fakeDisk can stall, and can fill up in the middle of a write.
type fakeDisk struct {
	resume chan struct{} // if not nil, writes wait until it is closed

	mu   sync.Mutex
	room int
	data bytes.Buffer
}

func (d *fakeDisk) Write(p []byte) (int, error) {
	if d.resume != nil {
		<-d.resume
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	n := min(len(p), d.room)
	d.room -= n
	d.data.Write(p[:n])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (d *fakeDisk) free() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = 1 << 30
}

// numbers returns the number of each line on the disk.
func (d *fakeDisk) numbers() (seqs []int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for line := range bytes.Lines(d.data.Bytes()) {
		seqs = append(seqs, testenv.Must(Parse(line)).Seq)
	}
	return seqs
}

func stillRead() readerState { return keepingUp }

func TestStalledDiskHoldsNoOneUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fakeDisk{resume: make(chan struct{}), room: 1 << 30}
		s := newSender(disk, false, stillRead)
		began := time.Now()
		const sent = 2000
		for range sent {
			s.Send(Event{Event: Note, Name: strings.Repeat("x", 10_000)})
			s.Flush()
		}
		if waited := time.Since(began); waited > 102*time.Millisecond {
			t.Errorf("the caller waited for %v in all", waited)
		}
		close(disk.resume)
		synctest.Wait()

		// What fitted in the backlog is there, and a last line shows how much did not.
		seqs := disk.numbers()
		kept := len(seqs) - 1
		if kept > maxBacklog/10_000+1 || seqs[kept-1] != int64(kept) || seqs[kept] != sent+1 {
			t.Errorf("%d lines were kept, and the last numbers are %v", kept, seqs[kept-1:])
		}
	})
}

func TestFullDiskLosesNothingThatFitsTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fakeDisk{room: 100}
		s := newSender(disk, true, stillRead)
		for range 200 {
			s.Send(Event{Event: Token, ID: "a"})
			s.Flush()
			time.Sleep(10 * time.Millisecond)
		}
		disk.free()
		time.Sleep(time.Second)
		if seqs := disk.numbers(); len(seqs) != 200 || seqs[199] != 200 {
			t.Errorf("the numbers are %v", seqs)
		}
	})
}

func TestSenderWaitsForAReaderThatIsFarBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fakeDisk{room: 1 << 30}
		reader := farBehind
		s := newSender(disk, true, func() readerState { return reader })
		s.Send(Event{Event: End})
		s.Flush()
		synctest.Wait()
		before := len(disk.numbers())

		s.writeMu.Lock()
		reader = keepingUp
		s.checkedAt = 0
		s.writeMu.Unlock()
		time.Sleep(time.Second)
		if after := len(disk.numbers()); before != 0 || after != 1 {
			t.Errorf("%d lines were written while it was behind, and %d in the end", before, after)
		}
	})
}

func TestFlushWaitsForAHealthyDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fakeDisk{resume: make(chan struct{}), room: 1 << 30}
		time.AfterFunc(10*time.Millisecond, func() { close(disk.resume) })
		s := newSender(disk, false, stillRead)
		s.Send(Event{Event: End})
		s.Flush()
		if len(disk.numbers()) != 1 {
			t.Error("Flush returned before the write")
		}
	})
}

func TestLinesOfManyGoroutinesStayWholeAndInOrder(t *testing.T) {
	disk := &fakeDisk{room: 1 << 30}
	s := newSender(disk, true, stillRead)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 500 {
				s.Send(Event{Event: Begin, ID: s.NewID()})
				s.Flush()
			}
		})
	}
	all.Wait()
	seqs := disk.numbers()
	for i := range 4000 {
		if seqs[i] != int64(i+1) {
			t.Fatalf("line %d has the number %d", i+1, seqs[i])
		}
	}
}

func TestSenderStopsWhenScopeIsGone(t *testing.T) {
	testenv.Linux(t)
	path := filepath.Join(t.TempDir(), FilePrefix+"test")
	scope := testenv.Must(os.Create(path))
	testenv.Check(Lock(scope))
	s := testenv.Must(NewSender(path))
	s.inMemory = true // so that Flush never gives up
	send := func() {
		s.writeMu.Lock()
		s.checkedAt = 0 // as if it were time to look again
		s.writeMu.Unlock()
		s.Send(Event{Event: Sync})
		s.Flush()
	}
	send()
	testenv.Check(scope.Close())
	send()
	send()
	if n := bytes.Count(testenv.Must(os.ReadFile(path)), []byte("\n")); n != 1 {
		t.Errorf("the file has %d lines, want only the first", n)
	}
	if _, err := NewSender(filepath.Dir(path)); err == nil {
		t.Error("a folder was taken for a file of markers")
	}
}
