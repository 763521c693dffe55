package procfs

import (
	"errors"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxFile is far above the size of any file that is read here.
	maxFile = 8 << 20
	// The kernel hands out up to a page of whole lines at a time, so a read of
	// less than shortRead was the last. Knowing that saves a system call.
	shortRead = 3000
)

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

// Hold returns a File that keeps its descriptor, if it can be opened and the
// host program has descriptors to spare.
func Hold(path string) *File {
	fd, err := open(path)
	if err != nil {
		return At(path)
	}
	if !canSpare(fd) {
		_ = unix.Close(fd) // Nothing was written.
		return At(path)
	}
	return &File{path: path, fd: fd, held: true}
}

// canSpare reports whether under half of the process's descriptors are in use.
// The kernel always gives out the lowest free one, so fd is a count of those.
func canSpare(fd int) bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return err != nil || uint64(fd) < limit.Cur/2
}

func open(path string) (int, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			countShortage(err)
			return fd, err
		}
	}
}

// Path returns the name that f was given.
func (f *File) Path() string { return f.path }

// Held reports whether f has a descriptor.
func (f *File) Held() bool { return f != nil && f.held }

// Close releases the descriptor, if there is one.
func (f *File) Close() {
	if f.Held() {
		f.held = false
		_ = unix.Close(f.fd) // Nothing was written.
	}
}

// IsGone reports whether err says that a file, or the process behind it, does not exist.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) }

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
		opened, err := open(f.path)
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: f.path, Err: err}
		}
		defer unix.Close(opened)
		fd = opened
	}
	data, err := r.readAll(fd)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: f.path, Err: err}
	}
	return data, nil
}

// Bytes is Read for a caller that takes any failure as an absent value. The
// parsers all do so for empty input. A nil f is a file that does not exist.
func (r *Reader) Bytes(f *File) []byte {
	if f == nil {
		return nil
	}
	data, _ := r.Read(f)
	return data
}

// Int reads a file that starts with one number.
func (r *Reader) Int(f *File) (int64, bool) { return Column(r.Bytes(f), 0) }

func (r *Reader) readAll(fd int) ([]byte, error) {
	for size := 0; size < maxFile; {
		if size == len(r.buf) {
			r.buf = append(r.buf, make([]byte, max(size, 4096))...)
		}
		got, err := r.pread(fd, size)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return nil, err
		}
		size += got
		if got < shortRead && size < len(r.buf) {
			return r.buf[:size], nil
		}
	}
	return nil, unix.EFBIG
}

func (r *Reader) pread(fd, offset int) (int, error) {
	p := r.buf[offset:]
	// Only with a zero offset are the raw arguments the same on every architecture.
	if !r.Quick || offset > 0 {
		return unix.Pread(fd, p, int64(offset))
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
