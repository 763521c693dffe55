package procprofile

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
)

const (
	tailLines = 40
	// lastOutput bounds what is passed on after the command's exit: more than
	// a pipe holds can only be a grandchild's.
	lastOutput = 1 << 20
	// lastWait is how long a stream that a grandchild holds open is waited for.
	lastWait = 100 * time.Millisecond
)

// An output passes the child's streams on, and reads them on the way. It leaves
// alone any that it need not read.
type output struct {
	taps   []*tap
	exited atomic.Bool

	mu   sync.Mutex
	tail []string
}

type tap struct {
	from, childEnd, to *os.File
	lines              lines
	done               <-chan struct{}
}

func tapOutput(cmd *exec.Cmd, c Command, f *feed) *output {
	o := &output{}
	mark := func(line []byte, _ bool) {
		if event := matchMarks(c.Marks, line); event != nil {
			f.apply(event, true)
		}
	}
	add := func(to *os.File, each func([]byte, bool)) *os.File {
		t := &tap{to: to, lines: lines{each: each}}
		if err := t.open(); err != nil {
			f.session.Note("the command's output is not read: " + err.Error())
			return to
		}
		o.taps = append(o.taps, t)
		t.done = guard.Go("reading the command's output", f.session.Note, func() { o.pass(t) })
		return t.childEnd
	}
	if len(c.Marks) > 0 {
		cmd.Stdout = add(cmp.Or(c.Log, os.Stdout), mark)
	}
	if len(c.Marks) > 0 || c.KeepStderr {
		cmd.Stderr = add(cmp.Or(c.Log, os.Stderr), func(line []byte, whole bool) {
			if mark(line, whole); c.KeepStderr {
				o.keep(line)
			}
		})
	}
	return o
}

// open gives the child a terminal if scope has one, so that it buffers and
// colours its output as it would have.
func (t *tap) open() (err error) {
	if term.IsTerminal(int(t.to.Fd())) {
		if t.from, t.childEnd, err = pty.Open(); err == nil {
			_ = pty.InheritSize(t.to, t.childEnd)
			_, _ = term.MakeRaw(int(t.childEnd.Fd())) // or each newline would be translated twice
			return nil
		}
	}
	t.from, t.childEnd, err = os.Pipe()
	return err
}

func (o *output) started() {
	for _, t := range o.taps {
		_ = t.childEnd.Close() // the child has its own copy
	}
}

func (o *output) pass(t *tap) {
	defer t.lines.flush()
	// Reading is apart from writing, so that after the exit a read can be given up on.
	reads, quit := make(chan []byte), make(chan struct{})
	defer func() {
		close(quit)
		go t.from.Close() // which tells a writer that no one reads
	}()
	go func() {
		defer close(reads)
		for i, bufs := 0, [2][32 << 10]byte{}; ; i ^= 1 {
			n, err := t.from.Read(bufs[i][:])
			select {
			case reads <- bufs[i][:n]:
			case <-quit:
				return
			}
			if err != nil {
				return
			}
		}
	}()
	var spent time.Duration // waiting, since the exit
	for after := 0; after < lastOutput && spent < lastWait; {
		start, exited := time.Now(), o.exited.Load()
		select {
		case data, ok := <-reads:
			if exited {
				after, spent = after+len(data), spent+time.Since(start)
			}
			_ = guard.Call(func() { t.lines.add(data) }) // a marker is not worth the child's output
			if _, err := t.to.Write(data); err != nil || !ok {
				return
			}
		case <-time.After(lastWait):
			if exited {
				return
			}
		}
	}
}

func (o *output) keep(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail[max(len(o.tail)+1-tailLines, 0):], string(line[:min(len(line), 4096)]))
}

// finish passes on the last of the output, and returns the end of standard error.
func (o *output) finish() string {
	o.exited.Store(true)
	for _, t := range o.taps {
		<-t.done
	}
	for i, line := range o.tail {
		o.tail[i] = mask.Text(line)
	}
	return strings.Join(o.tail, "\n")
}
