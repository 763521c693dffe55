package modelfile

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"
)

const (
	// maxEntries bounds a header's tensors, and its keys of metadata.
	maxEntries = 1 << 18
	maxRank    = 8
	// usualAlignment is what the data's start is rounded up to, unless the header says otherwise.
	usualAlignment = 32
)

// A placedTensor is a tensor whose size is not known yet.
type placedTensor struct {
	tensor
	// offset is where it begins in the file's data.
	offset int64
}

// readGGUF reads the header of a file of that size. A file is a few counts, the
// metadata, the list of tensors, and then the data.
func (w *weights) readGGUF(r io.Reader, size int64) error {
	g := &ggufReader{r: bufio.NewReaderSize(r, 64<<10)}
	g.skip(int64(len("GGUF")))
	version := g.number(4)
	if version != 2 && version != 3 {
		g.fail("GGUF version %d is not known", version)
	}
	tensorCount := g.number(8)
	keyCount := g.number(8)
	if tensorCount < 0 || tensorCount > maxEntries || keyCount < 0 || keyCount > maxEntries {
		g.fail("its header claims %d tensors and %d keys", uint64(tensorCount), uint64(keyCount))
	}
	alignment := g.readMetadata(keyCount, &w.config)
	tensors := g.readTensors(tensorCount)
	if g.err != nil {
		return g.err
	}
	w.format = "gguf"

	// A tensor's size is the distance to the next one, whatever its type. So
	// they are added from the last to the first.
	slices.SortFunc(tensors, func(a, b placedTensor) int { return cmp.Compare(b.offset, a.offset) })
	dataStart := (g.offset + alignment - 1) / alignment * alignment
	end := size - dataStart
	for _, t := range tensors {
		if t.offset < 0 || t.offset > end {
			return errTruncated
		}
		t.bytes = end - t.offset
		if err := w.add(t.tensor); err != nil {
			return err
		}
		end = t.offset
	}
	return nil
}

// readMetadata adds to c, and returns the file's alignment. Of several shards,
// only the first describes the model.
func (g *ggufReader) readMetadata(keys int64, c *config) (alignment int64) {
	alignment = usualAlignment
	var blocks, guessingBlocks int64
	for i := int64(0); i < keys && g.err == nil; i++ {
		key := g.text()
		n, s := g.value()
		// A model's own keys begin with its architecture, as in "llama.expert_count".
		_, setting, _ := strings.Cut(key, ".")
		switch {
		case key == "general.architecture":
			c.architecture = s
		case key == "general.alignment" && n > 0 && n < maxGGUFHeader:
			alignment = n
		case setting == "expert_count":
			c.experts = n
		case setting == "expert_used_count":
			c.expertsPerToken = n
		case setting == "block_count":
			blocks = n
		case setting == "nextn_predict_layers":
			guessingBlocks = n
		}
	}
	if guessingBlocks > 0 {
		c.layers = blocks - guessingBlocks
	}
	return alignment
}

func (g *ggufReader) readTensors(count int64) []placedTensor {
	var tensors []placedTensor
	for i := int64(0); i < count && g.err == nil; i++ {
		var t placedTensor
		t.name = g.text()
		rank := g.number(4)
		if rank > maxRank {
			g.fail("tensor %.64q has %d dimensions", t.name, rank)
			break
		}
		for range rank {
			t.shape = append(t.shape, g.number(8))
		}
		g.skip(4) // This is the type of its elements.
		t.offset = g.number(8)
		tensors = append(tensors, t)
	}
	return tensors
}
