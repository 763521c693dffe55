package modelfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxIndex bounds a safetensors header, which takes about 100 bytes a tensor.
const maxIndex = 16 << 20

func (w *weights) readSafetensors(r io.Reader, size int64) error {
	var length int64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return err
	}
	if length < 0 || length > maxIndex || length > size-8 {
		return fmt.Errorf("its header claims %d bytes, which is over %d MiB or the file's size", uint64(length), maxIndex>>20)
	}
	// One tensor at a time, so that a long header takes little memory.
	d := json.NewDecoder(io.LimitReader(r, length))
	if _, err := d.Token(); err != nil {
		return err
	}
	w.format = "safetensors"
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if name == "__metadata__" {
			if err := d.Decode(&struct{}{}); err != nil {
				return err
			}
			continue
		}
		var t struct {
			Shape   []int64  `json:"shape"`
			Offsets [2]int64 `json:"data_offsets"`
		}
		if err := d.Decode(&t); err != nil {
			return err
		}
		if t.Offsets[0] < 0 || t.Offsets[1] < t.Offsets[0] || t.Offsets[1] > size-8-length {
			return errors.New("the file is shorter than its header says")
		}
		if err := w.add(name, t.Shape, t.Offsets[1]-t.Offsets[0]); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// config is the part of a Transformers config.json that tells of experts.
type config struct {
	ModelType string  `json:"model_type"`
	Used      int64   `json:"num_experts_per_tok"`
	Local     int64   `json:"num_local_experts"`
	Experts   int64   `json:"num_experts"`
	Routed    int64   `json:"n_routed_experts"`
	Text      *config `json:"text_config"`
}

// readConfig takes what it can: only a model with experts needs the file.
func (w *weights) readConfig(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return
	}
	data, _ := os.ReadFile(path)
	var c config
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &c)
	if w.architecture = c.ModelType; c.Text != nil {
		c = *c.Text
	}
	w.used, w.expertCount = c.Used, cmp.Or(c.Local, c.Experts, c.Routed)
}
