package procfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// RAPL adds up the energy of the machine's processors and memory. It is named
// after the counters that it reads, which Intel and AMD processors keep for
// each of several zones.
type RAPL struct {
	reader Reader
	zones  []*zone
	total  int64 // in microjoules, like the zones' numbers
}

type zone struct {
	counter *File
	last    int64
	wrapsAt int64
}

// OpenRAPL finds the zones. Its error says why there are none to read.
func OpenRAPL(root string) (*RAPL, error) {
	r := &RAPL{}
	top := filepath.Join(root, "sys/class/powercap")
	for _, entry := range names(top) {
		dir := filepath.Join(top, entry)
		if !countsOnce(dir) {
			continue
		}
		if err := r.addZone(dir); err != nil {
			r.Close()
			return nil, err
		}
	}
	if r.zones == nil {
		return nil, errors.New("this machine has no RAPL counters")
	}
	return r, nil
}

// countsOnce picks the package and DRAM zones. The others are parts of those
// or, like "psys" and the MMIO interface, count them again.
func countsOnce(zoneDir string) bool {
	if !strings.HasPrefix(filepath.Base(zoneDir), "intel-rapl:") {
		return false
	}
	name := strings.TrimSpace(string(ReadOnce(filepath.Join(zoneDir, "name"))))
	kind, _, _ := strings.Cut(name, "-")
	return kind == "package" || kind == "dram"
}

func (r *RAPL) addZone(dir string) error {
	z := &zone{counter: Hold(filepath.Join(dir, "energy_uj"))}
	r.zones = append(r.zones, z)
	data, err := r.reader.Read(z.counter)
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("only root may read RAPL's counters")
	}
	if err != nil {
		return err
	}
	energy, ok := Column(data, 0)
	if !ok {
		return fmt.Errorf("%s holds no number", z.counter.path)
	}
	z.last = energy
	z.wrapsAt, _ = r.reader.Int(At(filepath.Join(dir, "max_energy_range_uj")))
	return nil
}

// Joules returns the energy since OpenRAPL. A counter wraps after some minutes,
// so this must be called more often than that.
func (r *RAPL) Joules() (float64, bool) {
	for _, z := range r.zones {
		now, ok := r.reader.Int(z.counter)
		if !ok {
			return 0, false
		}
		rise := now - z.last
		if rise < 0 {
			rise = max(rise+z.wrapsAt, 0)
		}
		r.total += rise
		z.last = now
	}
	return float64(r.total) / 1e6, true
}

// Close releases the descriptors.
func (r *RAPL) Close() {
	for _, z := range r.zones {
		z.counter.Close()
	}
}
