package modelfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxShards = 1024

// shardName matches names such as model-00001-of-00004.safetensors.
var shardName = regexp.MustCompile(`^(.*)-(\d{1,6})-of-(\d{1,6})(\.gguf|\.safetensors)$`)

// A shard is a file's name, taken apart.
type shard struct {
	// series is the same for all the shards of a model. A file that is no shard
	// has its own name there, and a count of 0.
	series        string
	number, count int
}

func parseShard(name string) shard {
	m := shardName.FindStringSubmatch(name)
	if m == nil {
		return shard{series: name}
	}
	number, _ := strconv.Atoi(m[2]) // The pattern allows only digits.
	count, _ := strconv.Atoi(m[3])
	return shard{series: m[1] + "-of-" + m[3] + m[4], number: number, count: count}
}

// Files returns the files of weights that path stands for. A shard stands for
// all of its series, and a folder for its safetensors files or its one GGUF model.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	named := parseShard(filepath.Base(path))
	if !info.IsDir() && named.count == 0 {
		return []string{path}, nil
	}

	dir := path
	if !info.IsDir() {
		dir = filepath.Dir(path)
	}
	names, err := namesIn(dir)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		names, err = weightsAmong(dir, names)
		if err != nil {
			return nil, err
		}
	} else {
		names = keep(names, func(name string) bool { return parseShard(name).series == named.series })
	}
	if len(names) > maxShards {
		return nil, fmt.Errorf("%s has over %d files of weights", dir, maxShards)
	}
	if err := checkComplete(dir, names); err != nil {
		return nil, err
	}

	var files []string
	for _, name := range names {
		files = append(files, filepath.Join(dir, name))
	}
	return files, nil
}

func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		// macOS puts a hidden "._" file beside each file that it copies.
		if !strings.HasPrefix(e.Name(), "._") {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func keep(names []string, wanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wanted(name) })
}

// weightsAmong picks a folder's weights from the names of its files.
func weightsAmong(dir string, names []string) ([]string, error) {
	safetensors := keep(names, func(name string) bool { return filepath.Ext(name) == ".safetensors" })
	if len(safetensors) > 0 {
		return withoutCopies(safetensors), nil
	}
	gguf := keep(names, func(name string) bool { return filepath.Ext(name) == ".gguf" })
	if len(gguf) == 0 {
		return nil, fmt.Errorf("%s has no .safetensors or .gguf file", dir)
	}
	for _, name := range gguf {
		if parseShard(name).series != parseShard(gguf[0]).series {
			return nil, fmt.Errorf("%s has several GGUF models: name one", dir)
		}
	}
	return gguf, nil
}

// withoutCopies drops a second copy of the same weights, which some publishers add.
func withoutCopies(names []string) []string {
	hasPrefix := func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	return keep(names, func(name string) bool {
		isMistralCopy := strings.HasPrefix(name, "consolidated") && hasPrefix("model")
		isUnsplitCopy := name == "model.safetensors" && hasPrefix("model-0")
		return !isMistralCopy && !isUnsplitCopy
	})
}

// checkComplete fails if a shard is missing, as after a download that broke off.
func checkComplete(dir string, names []string) error {
	numbers := map[string][]int{}
	for _, name := range names {
		s := parseShard(name)
		numbers[s.series] = append(numbers[s.series], s.number)
	}
	for _, name := range names {
		s := parseShard(name)
		present := numbers[s.series]
		if s.count == 0 || present == nil {
			continue
		}
		delete(numbers, s.series) // Each series is checked once.
		first, last := numbering(dir, s.count, slices.Contains(present, 0))
		for n := first; n <= last; n++ {
			if !slices.Contains(present, n) {
				return fmt.Errorf("only %d of the parts of %s are there: number %d is missing", len(present), filepath.Join(dir, name), n)
			}
		}
	}
	return nil
}

// numbering returns the first and last numbers of a series that ends in "of count".
//
// Most run from 1 to count. Those of gpt-oss run from 0 to count, so there is one
// more than the name says, and some run from 0 to one less. The index that lies
// beside them settles it.
func numbering(dir string, count int, hasZero bool) (first, last int) {
	listed := shardsInIndex(filepath.Join(dir, "model.safetensors.index.json"), count)
	switch {
	case listed[0] && !listed[count]:
		return 0, count - 1
	case listed[0] || hasZero:
		return 0, count
	}
	return 1, count
}

// shardsInIndex returns the numbers of the shards "of count" that an index names.
// A large mixture of experts has an index of many MiB, so it is read a string at a time.
func shardsInIndex(path string, count int) map[int]bool {
	const maxIndex = 256 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()

	listed := map[int]bool{}
	index := bufio.NewReader(io.LimitReader(file, maxIndex))
	var previous []byte
	for {
		text, err := index.ReadSlice('"')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return listed
		}
		// Tensors in a row mostly lie in the same file, which is parsed once.
		if !bytes.HasSuffix(text, []byte(`.safetensors"`)) || bytes.Equal(text, previous) {
			continue
		}
		previous = append(previous[:0], text...)
		if s := parseShard(strings.TrimSuffix(string(text), `"`)); s.count == count {
			listed[s.number] = true
		}
	}
}

// readSmall returns the contents of a file of up to 1 MiB, and nil for any other.
func readSmall(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}
