package gpu

import (
	"slices"
	"strings"
	"unicode"

	"github.com/scope/scope/internal/series"
)

// This file holds what NVIDIA's two back ends have in common.

// The bits by which a card says why its clocks are lowered.
const (
	reasonPowerCap    = 0x4
	reasonSlowdown    = 0x8 // by the hardware, for any cause
	reasonSoftThermal = 0x20
	reasonHardThermal = 0x40
	reasonPowerBrake  = 0x80
)

const (
	// nearPowerLimit is the share of its limit that a card must draw to count as
	// capped. Idle cards set the power cap's bit too.
	nearPowerLimit = 0.9
	// linkAwakePercent is the utilization from which a link's width is believed.
	// An idle link narrows to save power.
	linkAwakePercent = 50
)

// addThrottle records why the clocks are lowered. The power cap is left out
// unless both the power and its limit are known.
func (r *Reading) addThrottle(reasons uint64, watts, limit *float64) {
	has := func(bits uint64) bool { return reasons&bits != 0 }
	if watts != nil && limit != nil {
		r.addFlag(series.PowerCapped, has(reasonPowerCap) && *watts >= *limit*nearPowerLimit)
	}
	r.addFlag(series.Overheated, has(reasonSoftThermal|reasonHardThermal))
	// Heat sets the slowdown bit too, and is not the brake.
	r.addFlag(series.Braked, has(reasonPowerBrake) || (has(reasonSlowdown) && !has(reasonHardThermal)))
}

var (
	// integratedChips share the machine's memory. Most drivers show that by
	// reporting no memory, but some report the machine's.
	integratedChips = []string{"GB10", "Thor", "Orin", "Xavier", "Tegra"}
	// superchips have memory of their own, but reach the CPU over NVLink. Their
	// PCIe link carries no data, so its width means nothing.
	superchips = []string{"GH200", "GB200", "GB300"}
)

// isOneOf reports whether a product's name has one of the chips as a word.
func isOneOf(name string, chips []string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(chips, word) })
}
