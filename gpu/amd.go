package gpu

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/system/sysfs"
	"github.com/scope/scope/profile"
)

const (
	amdVendor = "0x1002"
	// mi300A is the PCI device number of the Instinct MI300A.
	mi300A = "0x74a0"
	// maxUsualCarveOut is the most memory that firmware sets aside for an APU,
	// unless its owner asks for more.
	maxUsualCarveOut = 4 << 30
)

// An amdCard is read through the amdgpu driver's files.
//
// The driver has two pools of memory. VRAM is the card's own, and GTT is the
// part of the machine's memory that the card has mapped. An APU is a processor
// with the GPU on the same chip. Its "VRAM" is only a piece of the machine's
// memory, and a model may be in either pool.
type amdCard struct {
	info profile.Device
	// dir holds the card's files, and hwmon those of its sensors.
	dir, hwmon string

	// These three tie the card to ROCm's agents. Each is zero if it is not known.
	serial     uint64
	pciAddress string // such as "0000:c1:00.0"
	renderName string // such as "renderD128"

	vram, gtt *sensor // The first is nil on an APU that has none.
	// gauges are the sensors that ask the card's firmware.
	gauges []*sensor
	// notes have not been handed to a reading yet.
	notes []string
}

// openAMD returns the AMD cards, numbered from firstIndex in the kernel's order.
func openAMD(root string, firstIndex int) []*amdCard {
	drm := filepath.Join(root, "sys/class/drm")
	var cards []*amdCard
	for _, n := range sysfs.Numbered(drm, "card") {
		name := fmt.Sprint("card", n)
		if sysfs.Text(drm, name+"/device/vendor") == amdVendor {
			cards = append(cards, newAMDCard(drm, name, firstIndex+len(cards)))
		}
	}
	return cards
}

func newAMDCard(drm, name string, index int) *amdCard {
	c := &amdCard{dir: filepath.Join(drm, name, "device")}
	c.hwmon = filepath.Join(c.dir, "hwmon")
	if numbers := sysfs.Numbered(c.hwmon, "hwmon"); numbers != nil {
		c.hwmon = filepath.Join(c.hwmon, fmt.Sprint("hwmon", numbers[0]))
	}

	serial := sysfs.Text(c.dir, "unique_id")
	c.serial, _ = strconv.ParseUint(serial, 16, 64) // Many cards have none.
	c.pciAddress = pciAddress(c.dir)
	c.renderName = renderName(c.dir)
	c.info = profile.Device{
		UUID:       "AMD-" + cmp.Or(serial, name),
		Index:      index,
		Name:       cmp.Or(sysfs.Text(c.dir, "product_name"), strings.TrimSpace("AMD "+sysfs.Text(c.dir, "device"))),
		Backend:    "amdgpu",
		Integrated: c.isAPU(),
		InUse:      drivesDisplay(drm, name) || c.isBusy(),
	}

	total := c.number("mem_info_vram_total")
	if c.info.Integrated {
		total = c.bothPools()
		c.notes = []string{c.info.Name + " is on the processor's chip: its power and energy include the CPU's, and its memory is part of the machine's (VRAM and GTT together)"}
	}
	if total > 0 {
		c.info.MemoryTotalBytes = ptr(int64(total))
	}
	if microwatts, err := sysfs.Number(filepath.Join(c.hwmon, "power1_cap")); err == nil && microwatts > 0 {
		c.info.PowerLimitW = ptr(microwatts / 1e6)
	}
	c.findSensors()
	return c
}

// number returns the number in one of the card's files, or 0.
func (c *amdCard) number(name string) float64 {
	n, _ := sysfs.Number(filepath.Join(c.dir, name))
	return n
}

// bothPools returns the size of VRAM and GTT together, or 0 if it is not known.
func (c *amdCard) bothPools() float64 {
	gtt := c.number("mem_info_gtt_total")
	if gtt == 0 {
		return 0
	}
	return gtt + c.number("mem_info_vram_total")
}

// asleep reports whether the card is powered down. Asking its firmware anything
// would wake it, and keep it awake.
func (c *amdCard) asleep() bool { return sysfs.Text(c.dir, "power/runtime_status") == "suspended" }

func (c *amdCard) isBusy() bool { return !c.asleep() && c.number("gpu_busy_percent") > 0 }

// isAPU goes by which files the driver offers, as no file says so outright.
func (c *amdCard) isAPU() bool {
	// Only an APU reports the voltage of a northbridge. The MI300A does not.
	if sysfs.Text(c.hwmon, "in1_label") == "vddnb" || sysfs.Text(c.dir, "device") == mi300A {
		return true
	}
	if !sysfs.Exists(filepath.Join(c.dir, "mem_info_gtt_used")) {
		return false
	}
	// A card with memory chips of its own reports their size, load and clock.
	vram := c.number("mem_info_vram_total")
	hasChips := sysfs.Exists(filepath.Join(c.dir, "mem_busy_percent")) || sysfs.Exists(filepath.Join(c.hwmon, "freq2_input"))
	return vram == 0 || (vram <= maxUsualCarveOut && !hasChips)
}

// drivesDisplay reports whether any of a card's ports is switched on.
func drivesDisplay(drm, name string) bool {
	entries, _ := os.ReadDir(drm)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasPrefix(e.Name(), name+"-") && sysfs.Text(drm, e.Name()+"/enabled") == "enabled"
	})
}

// pciAddress returns where the card is on the bus. Its directory is a link to
// one of that name.
func pciAddress(dir string) string {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	return filepath.Base(resolved)
}

// renderName returns the name of the device file through which programs compute
// on the card, or "".
func renderName(dir string) string {
	if minors := sysfs.Numbered(filepath.Join(dir, "drm"), "renderD"); minors != nil {
		return fmt.Sprint("renderD", minors[0])
	}
	return ""
}

func (c *amdCard) Info() profile.Device { return c.info }

func (c *amdCard) Lanes() []Lane { return []Lane{Fast} }
