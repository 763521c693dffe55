package modelfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxSafetensorsHeader bounds a header, which takes about 100 bytes a tensor.
const maxSafetensorsHeader = 16 << 20

var errTruncated = errors.New("the file is shorter than its header says")

// readSafetensors reads the header of a file of that size. A file is the header's
// length in 8 bytes, the header as a JSON object, and then the data.
func (w *weights) readSafetensors(r io.Reader, size int64) error {
	var length int64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return err
	}
	if length < 0 || length > maxSafetensorsHeader || length > size-8 {
		return fmt.Errorf("its header claims %d bytes, which is over %d MiB or the file's size", uint64(length), maxSafetensorsHeader>>20)
	}
	w.format = "safetensors"
	dataSize := size - 8 - length

	// The entries are decoded one at a time, so that a long header takes little memory.
	d := json.NewDecoder(io.LimitReader(r, length))
	if _, err := d.Token(); err != nil {
		return err
	}
	for d.More() {
		if err := w.readEntry(d, dataSize); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

func (w *weights) readEntry(d *json.Decoder, dataSize int64) error {
	key, err := d.Token()
	if err != nil {
		return err
	}
	name, _ := key.(string)
	if name == "__metadata__" {
		return d.Decode(&struct{}{})
	}

	var entry struct {
		DType   string   `json:"dtype"`
		Shape   []int64  `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	if err := d.Decode(&entry); err != nil {
		return err
	}
	begin, end := entry.Offsets[0], entry.Offsets[1]
	if begin < 0 || end < begin || end > dataSize {
		return errTruncated
	}
	return w.add(tensor{name: name, shape: entry.Shape, dtype: entry.DType, bytes: end - begin})
}
