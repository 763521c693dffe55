package store

import (
	"bytes"
	"encoding/json"

	"github.com/scope/scope/internal/text"
)

// missingSize is the room that is set aside for a [Missing] as a profile starts.
// A full disk takes no new bytes, but it does let these be written over.
const missingSize = 1024

// Missing is what a profile says of itself while its recording cannot be written.
type Missing struct {
	// Until is how long the run had lasted, in nanoseconds.
	Until int64 `json:"until"`
	// Stopped means that the profile was then stopped in the normal way.
	Stopped bool `json:"stopped,omitzero"`
	// Reason is the error of the write.
	Reason string `json:"reason"`
}

// encode returns exactly missingSize bytes.
func (m Missing) encode() []byte {
	m.Reason = text.Clip(m.Reason, missingSize/8) // Escapes can make it six times as long.
	data, _ := json.Marshal(m)                    // It has only plain fields.
	return append(data, bytes.Repeat([]byte(" "), missingSize-len(data))...)
}

// ReadMissing returns what the profile in folder last said could not be written. It
// is the zero Missing if all was written. The recording may have gone on since.
func ReadMissing(folder Folder) Missing {
	f, err := folder.Read(missingFile)
	if err != nil {
		return Missing{}
	}
	defer f.Close()
	data := make([]byte, missingSize)
	n, _ := f.ReadAt(data, 0) // A short file does not parse.
	var m Missing
	if err := json.Unmarshal(data[:n], &m); err != nil {
		return Missing{}
	}
	return m
}
