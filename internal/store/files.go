package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Files is where a [Journal] writes. Its methods may block for any time.
type Files interface {
	// Open prepares the place, and returns a note if there is something to say.
	Open() (note string, err error)
	// Append adds to the recording. On failure it leaves the recording as it was.
	Append(data []byte) error
	// Restart begins a new recording with data, and keeps the last as the older part.
	Restart(data []byte) error
	// Replace writes a whole file.
	Replace(name string, data []byte) error
	Close() error
}

// OnDisk returns the Files of the directory at path.
func OnDisk(path string) Files { return &diskFiles{path: path} }

type diskFiles struct {
	path      string
	dir       *Dir
	recording *os.File
	size      int64
}

func (d *diskFiles) Open() (note string, err error) {
	if d.dir, err = Claim(d.path); err != nil {
		return "", err
	}
	return d.dir.Note, nil
}

func (d *diskFiles) file(name string) string { return filepath.Join(d.dir.Path, name) }

func (d *diskFiles) Append(data []byte) (err error) {
	if d.recording == nil {
		if d.recording, err = os.OpenFile(d.file(RecordingFile), os.O_CREATE|os.O_WRONLY, 0o644); err != nil {
			return err
		}
	}
	if _, err := d.recording.WriteAt(data, d.size); err != nil {
		// Half a gzip member would hide all that is written after it.
		return errors.Join(err, d.recording.Truncate(d.size))
	}
	d.size += int64(len(data))
	return nil
}

func (d *diskFiles) Restart(data []byte) error {
	current, older, next := d.file(RecordingFile), d.file(OlderFile), d.file(RecordingFile+".tmp")
	// The oldest part goes first, so that the cap holds at every moment.
	if err := os.Remove(older); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.WriteFile(next, data, 0o644); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	err := d.closeRecording()
	// With a link there is no moment without a recording. Without one, Replay
	// falls back on the older part.
	if os.Link(current, older) != nil {
		err = errors.Join(err, os.Rename(current, older))
	}
	if failed := os.Rename(next, current); failed != nil {
		return failed
	}
	d.size = int64(len(data))
	return err
}

func (d *diskFiles) Replace(name string, data []byte) error { return WriteFile(d.file(name), data) }

func (d *diskFiles) closeRecording() (err error) {
	if d.recording != nil {
		err, d.recording = d.recording.Close(), nil
	}
	return err
}

func (d *diskFiles) Close() error {
	defer d.dir.Release()
	return d.closeRecording()
}
