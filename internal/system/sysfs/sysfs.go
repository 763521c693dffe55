// Package sysfs reads the kernel's files under /sys, each of which holds one value.
// Packages gpu and bandwidth learn from them what hardware a machine has.
package sysfs

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/text"
)

// maxText bounds a value, which may be a name that a device chose.
const maxText = 128

// Text returns the contents of a short file, or "" if it cannot be read.
func Text(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return text.Clip(strings.TrimSpace(string(data)), maxText)
}

// Number reads a file that holds one whole number.
func Number(path string) (float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return float64(n), err
}

// Exists reports whether there is such a file.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Numbered returns, in order, the numbers of the entries of dir that are named
// by a prefix and a number. So "card" finds card0, but not the port card0-DP-1.
func Numbered(dir, prefix string) []int {
	entries, _ := os.ReadDir(dir) // A missing directory has no entries.
	var numbers []int
	for _, e := range entries {
		digits, hasPrefix := strings.CutPrefix(e.Name(), prefix)
		if n, err := strconv.Atoi(digits); hasPrefix && err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}
