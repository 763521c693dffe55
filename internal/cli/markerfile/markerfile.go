// Package markerfile owns the file that SCOPE_MARKERS names: it makes it, follows
// what the command appends, and removes it.
//
// Package procprofile applies the lines to the profile. If scope is killed, package
// keeper calls [Orphan.Retire], so that the file does not grow with no one to read it.
package markerfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/guard"
)

const (
	// checkEvery is how often a File looks for trouble that no write would show.
	checkEvery = 250 * time.Millisecond
	// pollEvery is how often it is read where the system cannot tell of a write.
	pollEvery = 5 * time.Millisecond
	// maxRemakes bounds how often a file that was removed is made again.
	maxRemakes = 8
)

// A Handler takes what a File finds. Line and Lost are called one at a time.
type Handler struct {
	// Line takes a line, as [marker.Splitter] gives it.
	Line func(line []byte, whole bool)
	// Lost says that some lines may never have arrived, and why.
	Lost func(why string)
	// Note takes any other trouble.
	Note func(string)
}

// A File is the file of markers of one run.
type File struct {
	// Path is the value for SCOPE_MARKERS.
	Path string

	handler      Handler
	stopChecking func()

	mu sync.Mutex
	// tails holds the file at Path last. Any before it were removed, and are still
	// read for the processes that have them open.
	tails  []*tail
	buffer []byte
}

// A tail follows one open file.
type tail struct {
	file    *os.File
	offset  int64
	lines   marker.Splitter
	unwatch func()
}

// Create makes the file, in a folder of its own.
//
// Any user may append to it, so that a command that drops its privileges still can.
// No other user can read it or list the folder, and its name cannot be guessed, so
// only a process that was given SCOPE_MARKERS can find it.
func Create() (*File, error) {
	dir, err := os.MkdirTemp(parentFolder(), "scope-")
	if err != nil {
		return nil, err
	}
	f := &File{Path: filepath.Join(dir, marker.FilePrefix+rand.Text()), buffer: make([]byte, 32<<10)}
	file, err := create(f.Path)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	f.tails = []*tail{{file: file}}
	return f, nil
}

func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// Some file systems have no locks or no modes. Markers work there all the same.
	_ = marker.Lock(file)
	_ = file.Chmod(0o622)
	_ = os.Chmod(filepath.Dir(path), 0o711)
	return file, nil
}

// Follow passes each line to h as soon as it is appended, until Close.
func (f *File) Follow(h Handler) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handler = h
	f.watch(f.tails[0])
	f.stopChecking = guard.Repeat("checking the file of markers", h.Note, checkEvery, f.check)
}

func (f *File) watch(t *tail) {
	t.lines.Each = f.handler.Line
	unwatch, err := watchWrites(f.Path, f.handler.Note, f.Drain)
	if err != nil {
		unwatch = guard.Repeat("reading markers", f.handler.Note, pollEvery, f.Drain)
	}
	t.unwatch = unwatch
}

// Drain reads what has been appended. Half a line waits for its other half.
func (f *File) Drain() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.tails {
		f.read(t)
	}
}

func (f *File) read(t *tail) {
	info, err := t.file.Stat()
	if err != nil {
		return
	}
	if info.Size() < t.offset {
		t.offset = 0
		f.handler.Lost("the file of markers was truncated, so some may be lost: append to it with >>")
	}
	if info.Size()-t.offset > marker.MaxUnread {
		f.handler.Note(fmt.Sprintf("scope fell over %d MiB behind in reading markers, so some may be lost", marker.MaxUnread>>20))
	}
	for t.offset < info.Size() {
		// Space is given back at each whole MiB.
		const mib = 1 << 20
		end := min(info.Size(), (t.offset/mib+1)*mib)
		n, err := io.CopyBuffer(&t.lines, io.NewSectionReader(t.file, t.offset, end-t.offset), f.buffer)
		t.offset += n
		if err != nil || t.offset < end {
			return // The next Drain goes on from here.
		}
		if t.offset%mib == 0 {
			f.checkRoom() // The unread markers may be what filled the file system.
			freeSpace(t.file, t.offset)
		}
	}
}

func (f *File) checkRoom() {
	if isFull(f.tails[0].file) {
		f.handler.Lost("the file system that holds the file of markers was full for a while, so some may be lost")
	}
}

// check looks for what keeps writers from appending. A shell's echo just fails then,
// and nothing in the file would ever show it.
func (f *File) check() {
	f.Drain()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checkRoom()
	if f.wasRemoved() && len(f.tails) <= maxRemakes {
		f.handler.Lost("the file of markers was removed while the command ran, so some may be lost")
		f.remake()
	}
}

// wasRemoved reports whether Path no longer leads to the file that is being read.
// Besides the command, a cleaner of temporary files can do that.
func (f *File) wasRemoved() bool {
	atPath, err := os.Stat(f.Path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	ours, err := f.tails[len(f.tails)-1].file.Stat()
	return err == nil && !os.SameFile(atPath, ours)
}

// remake puts a new file at Path. If it fails, the next check tries again.
func (f *File) remake() {
	dir := filepath.Dir(f.Path)
	// Making the folder anew ensures that it is ours, and not another user's.
	if os.RemoveAll(dir) != nil || os.Mkdir(dir, 0o700) != nil {
		return
	}
	if file, err := create(f.Path); err == nil {
		t := &tail{file: file}
		f.tails = append(f.tails, t)
		f.watch(t)
	}
}

// Close reads the last lines, and stops following. The Go and Python clients notice
// that, and stop writing. The file stays, for [Remove] or [Orphan.Retire].
func (f *File) Close() {
	if f.stopChecking != nil {
		f.stopChecking()
		f.check()
		for _, t := range f.tails {
			t.unwatch()
		}
		f.Drain()
	}
	for _, t := range f.tails {
		t.lines.Flush()
		_ = t.file.Close() // Nothing was written through it.
	}
}

// Remove deletes the file at path with its folder, unless a process of the command's
// group still runs. It reports whether it did. A group of 0 has no processes.
func Remove(path string, group int) bool {
	if group != 0 && groupRuns(group) {
		return false
	}
	_ = os.RemoveAll(filepath.Dir(path)) // It is a temporary folder.
	return true
}
