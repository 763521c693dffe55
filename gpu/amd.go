package gpu

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// An amdCard is read through the amdgpu driver's files.
type amdCard struct {
	info    profile.Device
	dir     string
	sensors []*sensor
}

type sensor struct {
	what, series, path string
	unit               float64 // of the file, in the series' unit
	noted              bool
}

// openAMD numbers the cards after NVIDIA's.
func (s *Set) openAMD(root string, nvidia []Device) (devices []Device) {
	index := 0
	for _, d := range nvidia {
		index = max(index, d.Info().Index+1)
	}
	drm := filepath.Join(cmp.Or(root, "/"), "sys/class/drm")
	entries, _ := os.ReadDir(drm) // absent without a graphics driver
	var cards []int
	for _, e := range entries {
		if n, err := strconv.Atoi(strings.TrimPrefix(e.Name(), "card")); err == nil { // not a connector: card0-DP-1
			cards = append(cards, n)
		}
	}
	slices.Sort(cards)
	for _, n := range cards {
		if dir := filepath.Join(drm, fmt.Sprint("card", n), "device"); readText(dir, "vendor") == "0x1002" {
			devices = append(devices, newAMDCard(dir, n, index+len(devices)))
		}
	}
	return devices
}

func newAMDCard(dir string, card, index int) *amdCard {
	c := &amdCard{dir: dir, info: profile.Device{
		UUID:  "AMD-" + cmp.Or(readText(dir, "unique_id"), fmt.Sprint("card", card)),
		Index: index, Backend: "amdgpu",
		Name: cmp.Or(readText(dir, "product_name"), strings.TrimSpace("AMD "+readText(dir, "device"))),
	}}
	hwmon := filepath.Join(dir, "hwmon")
	if entries, _ := os.ReadDir(hwmon); len(entries) > 0 {
		hwmon = filepath.Join(hwmon, entries[0].Name())
	}
	if total, err := readNumber(filepath.Join(dir, "mem_info_vram_total")); err == nil && total > 0 {
		c.info.MemoryTotalBytes = ptr(int64(total))
	}
	if limit, err := readNumber(filepath.Join(hwmon, "power1_cap")); err == nil && limit > 0 {
		c.info.PowerLimitW = ptr(limit / 1e6)
	}
	power := &sensor{what: "power", series: series.Power, path: filepath.Join(hwmon, "power1_input"), unit: 1e-6}
	if _, err := readNumber(power.path); err != nil {
		power.series, power.path = series.MeanPower, filepath.Join(hwmon, "power1_average")
	}
	c.sensors = []*sensor{
		{what: "memory", series: series.Memory, path: filepath.Join(dir, "mem_info_vram_used"), unit: 1},
		{what: "system memory", series: series.SystemMemory, path: filepath.Join(dir, "mem_info_gtt_used"), unit: 1},
		{what: "utilization", series: series.Utilization, path: filepath.Join(dir, "gpu_busy_percent"), unit: 0.01},
		power,
		{what: "temperature", series: series.Temperature, path: filepath.Join(hwmon, "temp1_input"), unit: 1e-3},
		{what: "the shader clock", series: series.SMClock, path: filepath.Join(hwmon, "freq1_input"), unit: 1e-6},
		{what: "the memory clock", series: series.MemoryClock, path: filepath.Join(hwmon, "freq2_input"), unit: 1e-6},
	}
	return c
}

func (c *amdCard) Info() profile.Device { return c.info }

func (c *amdCard) Lanes() []Lane { return []Lane{Fast} }

func (c *amdCard) Read(_ Lane, r *Reading) {
	sensors := c.sensors
	// Asking a sleeping card's firmware would wake it, and keep it awake.
	if readText(c.dir, "power/runtime_status") == "suspended" {
		sensors = sensors[:2]
	}
	for _, s := range sensors {
		if v, err := readNumber(s.path); err == nil {
			r.add(s.series, v*s.unit)
		} else if !s.noted {
			s.noted = true
			r.Notes = append(r.Notes, fmt.Sprintf("GPU %d: %s could not be read: %v", c.info.Index, s.what, err))
		}
	}
}

func readText(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return text.Clip(strings.TrimSpace(string(data)), 128)
}

func readNumber(path string) (float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return float64(n), err
}
