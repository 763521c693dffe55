package modelfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxElements is above the size of any tensor, and keeps the sums from overflowing.
const maxElements = 1 << 40

// A tensor is one entry of a header.
type tensor struct {
	name  string
	shape []int64
	// dtype is the type of its elements in safetensors, such as "BF16". It is empty
	// in GGUF, where a shape counts parameters however they are stored.
	dtype string
	bytes int64
}

func (t tensor) elements() (int64, error) {
	n := int64(1)
	for _, length := range t.shape {
		if length < 0 || length > maxElements/max(n, 1) {
			return 0, fmt.Errorf("tensor %.64q has an impossible shape", t.name)
		}
		n *= length
	}
	// No format takes under a bit for each.
	if t.bytes < n/8 {
		return 0, fmt.Errorf("tensor %.64q does not fit in the file", t.name)
	}
	return n, nil
}

// weights adds up a model's tensors as its headers are read. It keeps only sums,
// since a model can have a hundred thousand tensors.
type weights struct {
	format string
	config config
	// bytes is the tensors' size by their role in a decode step.
	bytes [roles]int64
	// outside is the part of that which is not named as part of a language model.
	outside          [roles]int64
	hasLanguageModel bool
	// tables holds the size of each table of embeddings, by name.
	tables map[string]int64
	stored storedElements
}

func (w *weights) add(t tensor) error {
	elements, err := t.elements()
	if err != nil {
		return err
	}
	if isBuffer(t) {
		return nil
	}
	w.stored.add(t, elements)

	role := roleOf(t, &w.config)
	w.bytes[role] += t.bytes
	if role == embeddings {
		w.addTable(t)
	}
	if isInLanguageModel(t.name) {
		w.hasLanguageModel = true
	} else {
		w.outside[role] += t.bytes
	}
	return nil
}

func (w *weights) addTable(t tensor) {
	const maxTables = 64
	if w.tables == nil {
		w.tables = map[string]int64{}
	}
	// A quantised table is several tensors, whose names differ in the last step.
	table := t.name[:max(strings.LastIndex(t.name, "."), 0)]
	if _, known := w.tables[table]; known || len(w.tables) < maxTables {
		w.tables[table] += t.bytes
	}
}

// largestTable returns the size of the table that would double as the output
// layer. A model may have others, such as a copy for its encoder.
func (w *weights) largestTable() int64 {
	var largest int64
	for _, bytes := range w.tables {
		largest = max(largest, bytes)
	}
	return largest
}

func (w *weights) parameters() (int64, error) { return w.stored.parameters(w.config.packing) }

// skipsLayersForText are the families with whole layers that only look at an
// image, or at a protein. What a token reads then depends on its prompt.
var skipsLayersForText = []string{"mllama", "idefics", "evolla"}

// bytesPerToken returns the weights that are read to produce one token of text.
func (w *weights) bytesPerToken() (int64, error) {
	if slices.Contains(skipsLayersForText, w.config.architecture) {
		return 0, errors.New("it skips some layers unless the prompt holds more than text")
	}
	bytes := w.bytes
	if w.hasLanguageModel {
		// Whatever else the model has, only its output layer is used for a token.
		bytes[dense] -= w.outside[dense]
		bytes[expert] -= w.outside[expert]
	}

	total := bytes[dense] + bytes[head]
	if bytes[head] == 0 {
		total += w.largestTable()
	}
	routed, err := w.config.routedPart(bytes[expert])
	if err != nil {
		return 0, err
	}
	total += routed
	if total <= 0 {
		return 0, errors.New("it holds no weights")
	}
	return total, nil
}

// routedPart returns how many of the experts' bytes one token reads.
func (c *config) routedPart(bytes int64) (int64, error) {
	switch {
	case bytes == 0 && c.experts > 1:
		return 0, errors.New("its experts' tensors were not recognised")
	case bytes == 0 || c.experts == 1:
		return bytes, nil
	case c.expertsVary:
		return 0, errors.New("the number of experts that it uses differs by token or by layer")
	case c.expertsPerToken <= 0 || c.expertsPerToken > c.experts:
		return 0, errors.New("it has experts, but does not say how many a token uses")
	}
	return bytes / c.experts * c.expertsPerToken, nil
}
