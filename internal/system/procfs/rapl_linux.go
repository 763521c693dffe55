package procfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// RAPL adds up the energy of the machine's processors and memory.
type RAPL struct {
	reader Reader
	zones  []*zone
	total  int64
}

type zone struct {
	counter     *File
	last, wraps int64 // microjoules
}

// OpenRAPL finds the package and DRAM zones. The others are parts of those or,
// like "psys" and the MMIO interface, count them again.
func OpenRAPL(root string) (*RAPL, error) {
	r := &RAPL{}
	top := filepath.Join(root, "sys/class/powercap")
	for _, entry := range names(top) {
		dir := filepath.Join(top, entry)
		name, _ := os.ReadFile(filepath.Join(dir, "name"))
		if kind, _, _ := strings.Cut(strings.TrimSpace(string(name)), "-"); !strings.HasPrefix(entry, "intel-rapl:") || (kind != "package" && kind != "dram") {
			continue
		}
		z := &zone{counter: Hold(filepath.Join(dir, "energy_uj"))}
		r.zones = append(r.zones, z)
		var ok bool
		if z.last, ok = r.reader.Int(z.counter); !ok {
			r.Close()
			return nil, errors.New("only root may read RAPL's counters")
		}
		z.wraps, _ = r.reader.Int(At(filepath.Join(dir, "max_energy_range_uj")))
	}
	if r.zones == nil {
		return nil, errors.New("this machine has no RAPL counters")
	}
	return r, nil
}

// Joules returns the energy since OpenRAPL. A counter wraps after minutes, so
// it must be called more often than that.
func (r *RAPL) Joules() (float64, bool) {
	for _, z := range r.zones {
		now, ok := r.reader.Int(z.counter)
		if !ok {
			return 0, false
		}
		rise := now - z.last
		if rise < 0 {
			rise = max(rise+z.wraps, 0)
		}
		r.total, z.last = r.total+rise, now
	}
	return float64(r.total) / 1e6, true
}

// Close releases the descriptors.
func (r *RAPL) Close() {
	for _, z := range r.zones {
		z.counter.Close()
	}
}
