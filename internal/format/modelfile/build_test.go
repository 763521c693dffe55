package modelfile

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// This file builds the models that the tests inspect.

// gguf returns a file with 4-bit tensors of these sizes in bytes, and these numbers as metadata.
func gguf(tensors, metadata map[string]int) string {
	var h fakemodel.Header
	h.String("general.architecture", "moe")
	h.Strings("tokenizer.ggml.tokens", []string{"a", strings.Repeat("b", 70000)})
	for key, n := range metadata {
		h.Uint32("moe."+key, n)
	}
	const q4Type = 2
	for name, size := range tensors {
		h.Tensor(name, []int{size, 2}, q4Type, size)
	}
	return string(h.Bytes()) + strings.Repeat("\x00", h.DataSize)
}

var dtypeBytes = map[string]int64{
	"U8": 1, "I8": 1, "F8_E4M3": 1, "F8_E8M0": 1, "BF16": 2, "F16": 2, "I16": 2, "F32": 4, "I32": 4, "U32": 4, "I64": 8,
}

// header returns the start of a safetensors file, and the size of the data that
// must follow. Each line of the list is a tensor: its name, its type and its shape.
func header(list string) (start string, dataBytes int64) {
	type entry struct {
		DType   string   `json:"dtype"`
		Shape   []int64  `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	entries := map[string]entry{}
	for line := range strings.Lines(strings.TrimSpace(list)) {
		words := strings.Fields(line)
		e := entry{DType: words[1], Shape: []int64{}}
		size := dtypeBytes[e.DType]
		for _, word := range words[2:] {
			length := testenv.Must(strconv.ParseInt(word, 10, 64))
			e.Shape = append(e.Shape, length)
			size *= length
		}
		e.Offsets = [2]int64{dataBytes, dataBytes + size}
		dataBytes += size
		entries[words[0]] = e
	}
	object := `{"__metadata__":{"format":"pt"},` + string(testenv.Must(json.Marshal(entries)))[1:]
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(object)))) + object, dataBytes
}

// safetensors returns a whole file of small tensors.
func safetensors(list string) string {
	start, dataBytes := header(list)
	return start + strings.Repeat("\x00", int(dataBytes))
}

// inspectFolder describes a folder with these tensors and this config.json. The
// data is a hole in the file, so the tensors can have their real sizes.
func inspectFolder(t *testing.T, config, list string) (*profile.Model, error) {
	t.Helper()
	start, dataBytes := header(list)
	dir := testenv.Tree(t.TempDir(), map[string]string{"config.json": config, "model.safetensors": start})
	testenv.Check(os.Truncate(filepath.Join(dir, "model.safetensors"), int64(len(start))+dataBytes))
	return Inspect(dir, func() {})
}
