package gpu

import (
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// open returns a set that is closed with the test.
func open(t *testing.T, opts Options) *Set {
	t.Helper()
	if opts.Root == "" {
		opts.Root = t.TempDir() // This hides any real AMD card.
	}
	set, err := Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return set
}

// read reads each of the lanes once.
func read(d Device, lanes ...Lane) *Reading {
	var r Reading
	for _, lane := range lanes {
		d.Read(lane, &r)
	}
	return &r
}

// value returns one of a reading's values, or nil.
func (r *Reading) value(name string) *float64 {
	if v, ok := r.Values.Get(name); ok {
		return &v
	}
	return nil
}

// wantValues checks some of a reading's values.
func wantValues(t *testing.T, r *Reading, want map[string]float64) {
	t.Helper()
	for name, v := range want {
		testenv.Near(t, name, r.value(name), v, 1e-6)
	}
}

// indices lists a set's devices by index, with an "i" after each MIG instance.
func indices(set *Set) string {
	var all []string
	for _, d := range set.Devices {
		index := strconv.Itoa(d.Info().Index)
		if d.Info().Parent != "" {
			index += "i"
		}
		all = append(all, index)
	}
	return strings.Join(all, " ")
}
