package procfs

import (
	"errors"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxFile is far above any file that is read here.
const maxFile = 8 << 20

// A File is a kernel file that is read again and again. Holding its descriptor
// makes that several times cheaper, and ties it to one process even if the PID
// is reused. One that is not held is opened for each read.
type File struct {
	path string
	fd   int
	held bool
}

// At returns a File that is not held.
func At(path string) *File { return &File{path: path} }

// Hold returns a File that keeps its descriptor, if it can be opened.
func Hold(path string) *File {
	fd, err := open(path)
	return &File{path: path, fd: fd, held: err == nil}
}

func open(path string) (int, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// Held reports whether f has a descriptor.
func (f *File) Held() bool { return f != nil && f.held }

// Close releases the descriptor, if there is one.
func (f *File) Close() {
	if f.Held() {
		f.held = false
		_ = unix.Close(f.fd) // nothing was written
	}
}

// A Reader reads whole files into one buffer, which the next read overwrites.
type Reader struct {
	// Quick skips telling Go's scheduler of the system call. That would wake
	// its monitor thread, and could cost the caller its processor while it
	// holds a lock. It is for files that never block.
	Quick bool
	buf   []byte
}

// Read returns the content of f.
func (r *Reader) Read(f *File) ([]byte, error) {
	fd := f.fd
	if !f.held {
		var err error
		if fd, err = open(f.path); err != nil {
			return nil, &fs.PathError{Op: "open", Path: f.path, Err: err}
		}
		defer unix.Close(fd)
	}
	for n := 0; n < maxFile; {
		if n == len(r.buf) {
			r.buf = append(r.buf, make([]byte, max(n, 4096))...)
		}
		got, err := r.pread(fd, n)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: f.path, Err: err}
		}
		// The kernel hands out up to a page of whole lines at a time, so a
		// read well short of that was the last.
		if n += got; got < 3000 && n < len(r.buf) {
			return r.buf[:n], nil
		}
	}
	return nil, &fs.PathError{Op: "read", Path: f.path, Err: unix.EFBIG}
}

func (r *Reader) pread(fd, offset int) (int, error) {
	p := r.buf[offset:]
	// Only with a zero offset are the arguments the same on every architecture.
	if !r.Quick || offset > 0 {
		return unix.Pread(fd, p, int64(offset))
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// Int reads a file that starts with one number.
func (r *Reader) Int(f *File) (int64, bool) {
	data, _ := r.Read(f)
	return Column(data, 0)
}
