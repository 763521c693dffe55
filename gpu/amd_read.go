package gpu

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/sysfs"
)

// A sensor is one of the amdgpu driver's files, which holds one number.
type sensor struct {
	what   string // for notes
	series string
	path   string
	unit   float64 // of the file, in the series' unit
	noted  bool
}

// findSensors picks among the files, which differ from one model to the next.
func (c *amdCard) findSensors() {
	ofCard := func(name string) string { return filepath.Join(c.dir, name) }
	ofHwmon := func(name string) string { return filepath.Join(c.hwmon, name) }

	c.gtt = &sensor{what: "system memory", series: series.SystemMemory, path: ofCard("mem_info_gtt_used"), unit: 1}
	c.vram = &sensor{what: "GPU memory", series: series.Memory, path: ofCard("mem_info_vram_used"), unit: 1}
	if c.info.Integrated && !sysfs.Exists(c.vram.path) {
		c.vram = nil
	}

	// The instant value is preferred, but a driver may list it and not answer.
	power := &sensor{what: "power", series: series.Power, path: ofHwmon("power1_input"), unit: 1e-6}
	if _, err := sysfs.Number(power.path); err != nil && !hasOnly(power.path, ofHwmon("power1_average")) {
		power.series = series.MeanPower
		power.path = ofHwmon("power1_average")
	}

	// The first sensor is at the chip's edge. The MI300 series has none there,
	// so the second is used, which is at the chip's hottest point.
	temperature := &sensor{what: "temperature", series: series.Temperature, path: ofHwmon("temp1_input"), unit: 1e-3}
	if hasOnly(ofHwmon("temp2_input"), temperature.path) {
		temperature.path = ofHwmon("temp2_input")
	}

	c.gauges = []*sensor{
		{what: "utilization", series: series.Utilization, path: ofCard("gpu_busy_percent"), unit: 0.01},
		power,
		temperature,
		{what: "the shader clock", series: series.SMClock, path: ofHwmon("freq1_input"), unit: 1e-6},
		{what: "the memory clock", series: series.MemoryClock, path: ofHwmon("freq2_input"), unit: 1e-6},
	}
}

// hasOnly reports whether the first of two files exists, and the other does not.
func hasOnly(path, other string) bool { return sysfs.Exists(path) && !sysfs.Exists(other) }

func (c *amdCard) Read(_ Lane, r *Reading) {
	r.Notes = append(r.Notes, c.notes...)
	c.notes = nil

	c.readMemory(r)
	if c.asleep() {
		return
	}
	for _, s := range c.gauges {
		if v, ok := c.read(r, s); ok {
			r.add(s.series, v)
		}
	}
}

// readMemory counts both pools as an APU's memory, since they are the same chips.
func (c *amdCard) readMemory(r *Reading) {
	gtt, hasGTT := c.read(r, c.gtt)
	if hasGTT {
		r.add(series.SystemMemory, gtt)
	}
	vram, hasVRAM := 0.0, true
	if c.vram != nil {
		vram, hasVRAM = c.read(r, c.vram)
	}
	switch {
	case !c.info.Integrated && hasVRAM:
		r.add(series.Memory, vram)
	case c.info.Integrated && hasVRAM && hasGTT:
		r.add(series.Memory, vram+gtt)
	}
}

// read returns a sensor's value. At its first failure it adds a note, which
// names neither the card nor the path, so that like cards make one note.
func (c *amdCard) read(r *Reading, s *sensor) (float64, bool) {
	v, err := sysfs.Number(s.path)
	if err == nil {
		return v * s.unit, true
	}
	if s.noted {
		return 0, false
	}
	s.noted = true
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		r.note(fmt.Sprintf("%s is not measured on %s: the driver does not report it", s.what, c.info.Name))
	} else {
		r.note(fmt.Sprintf("%s could not be read from %s: %v", s.what, filepath.Base(s.path), err))
	}
	return 0, false
}
