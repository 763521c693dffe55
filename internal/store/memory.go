package store

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"sync"
)

// memoryLimit takes the place of the disk limit for a profile whose directory
// cannot be used. It is small, because it adds to the memory that is measured.
const memoryLimit = 4 << 20

// memoryFiles keeps a recording in memory, so that a profile without a directory
// can still answer for a stretch of time.
type memoryFiles struct {
	mu    sync.Mutex
	files map[string][]byte
}

func inMemory() Files { return &memoryFiles{files: map[string][]byte{}} }

func (m *memoryFiles) List(dir string) (names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

// Read needs no copy, because the bytes of a file are only ever added to.
func (m *memoryFiles) Read(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return memoryFile{bytes.NewReader(data)}, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (m *memoryFiles) Append(name string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[name] = append(m.files[name], data...)
	return nil
}

func (m *memoryFiles) Restart(data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[OlderFile] = m.files[RecordingFile]
	m.files[RecordingFile] = bytes.Clone(data)
	return nil
}

func (m *memoryFiles) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, name)
	return nil
}

// Whole files, such as run.json, are for readers of a directory, so they are not kept.
func (m *memoryFiles) Replace(string, []byte) error   { return nil }
func (m *memoryFiles) Overwrite(string, []byte) error { return nil }

func (m *memoryFiles) Open() (string, error) { return "", nil }
func (m *memoryFiles) Close() error          { return nil }
