package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Folder is where a run's files are read from. Names are relative to it, with slashes.
type Folder interface {
	// List returns the names in a subfolder, sorted, or nothing if there is none.
	List(dir string) []string
	// Read opens a file, as it is at this moment.
	Read(name string) (File, error)
}

// A File is a file that is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
	// Size is how many bytes it had when it was opened.
	Size() int64
}

// Files is where a [Journal] writes: a directory or, failing that, memory. Its
// methods may block for any time.
type Files interface {
	Folder
	// Open prepares the place, and returns a note if there is something to say.
	Open() (note string, err error)
	// Append adds to a file, and makes it if need be. On failure it leaves the file as it was.
	Append(name string, data []byte) error
	// Restart begins a new recording with data, and keeps the last as the older part.
	Restart(data []byte) error
	// Replace writes a whole file.
	Replace(name string, data []byte) error
	// Overwrite writes over the start of a file, which takes no new room on the disk.
	Overwrite(name string, data []byte) error
	// Remove deletes a file, if it is there.
	Remove(name string) error
	Close() error
}

// A DiskFolder is the [Folder] of the directory at that path.
type DiskFolder string

func (d DiskFolder) path(name string) string { return filepath.Join(string(d), name) }

// List implements [Folder].
func (d DiskFolder) List(dir string) (names []string) {
	entries, _ := os.ReadDir(d.path(dir)) // What cannot be listed is reported as missing time.
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// Read implements [Folder].
func (d DiskFolder) Read(name string) (File, error) {
	f, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return diskFile{f, info.Size()}, nil
}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

// OnDisk returns the Files of the directory at path.
func OnDisk(path string) Files { return &diskFiles{wanted: path} }

type diskFiles struct {
	DiskFolder // set by Open
	wanted     string
	dir        *Dir
	// recording stays open, so that it goes on if the program drops its privileges.
	recording *os.File
}

func (d *diskFiles) Open() (note string, err error) {
	d.dir, err = Claim(d.wanted)
	if err != nil {
		return "", err
	}
	d.DiskFolder = DiskFolder(d.dir.Path)
	return d.dir.Note, nil
}

func (d *diskFiles) Append(name string, data []byte) error {
	if name == RecordingFile && d.recording != nil {
		return appendWhole(d.recording, data)
	}
	if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(d.path(name), os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	if name == RecordingFile {
		d.recording = f
		return appendWhole(f, data)
	}
	return errors.Join(appendWhole(f, data), f.Close())
}

// appendWhole takes back a write that failed half way, because half a gzip member
// would hide all that is written after it.
func appendWhole(f *os.File, data []byte) error {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		return errors.Join(err, f.Truncate(size))
	}
	return nil
}

func (d *diskFiles) Restart(data []byte) error {
	current := d.path(RecordingFile)
	older := d.path(OlderFile)
	next := d.path(nextFile)
	// The oldest part goes first, so that the limit holds at every moment.
	if err := d.Remove(OlderFile); err != nil {
		return err
	}
	if err := os.WriteFile(next, data, 0o644); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	closeErr := d.closeRecording()
	// With a link there is no moment without a recording. Where links cannot be
	// made, a reader falls back on the older part for that moment.
	if err := os.Link(current, older); err != nil {
		closeErr = errors.Join(closeErr, os.Rename(current, older))
	}
	return errors.Join(os.Rename(next, current), closeErr)
}

func (d *diskFiles) Replace(name string, data []byte) error { return WriteFile(d.path(name), data) }

func (d *diskFiles) Overwrite(name string, data []byte) error {
	f, err := os.OpenFile(d.path(name), os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func (d *diskFiles) Remove(name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *diskFiles) closeRecording() error {
	f := d.recording
	if f == nil {
		return nil
	}
	d.recording = nil
	return f.Close()
}

func (d *diskFiles) Close() error {
	defer d.dir.Release()
	return d.closeRecording()
}
