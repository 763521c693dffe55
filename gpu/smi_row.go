package gpu

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// The name comes last, since it can hold a comma.
var (
	smiCoreFields = []string{
		"index", "uuid", "driver_version", "memory.total", "memory.used", "utilization.gpu",
		"power.draw", "power.limit", "temperature.gpu", "clocks.sm", "clocks.mem", "name",
	}
	smiFields = slices.Insert(slices.Clone(smiCoreFields), len(smiCoreFields)-1,
		"power.draw.instant", "clocks_event_reasons.active", "pcie.link.width.current", "pcie.link.width.max")
)

var smiGauges = []struct {
	field, series string
	unit          float64
}{
	{"memory.used", series.Memory, 1 << 20},
	{"utilization.gpu", series.Utilization, 0.01},
	{"temperature.gpu", series.Temperature, 1},
	{"clocks.sm", series.SMClock, 1},
	{"clocks.mem", series.MemoryClock, 1},
}

// parseSMIRow reads one card's row. A cell that is not a number is absent, and
// named in missing.
func parseSMIRow(fields []string, line string) (info profile.Device, values profile.Values, missing []string, ok bool) {
	cells := strings.SplitN(line, ",", len(fields))
	if len(cells) != len(fields) {
		return info, nil, nil, false
	}
	cell := func(field string) string {
		if i := slices.Index(fields, field); i >= 0 {
			return text.Clip(strings.TrimSpace(cells[i]), 128)
		}
		return ""
	}
	number := func(field string) *float64 {
		if v, err := strconv.ParseFloat(cell(field), 64); err == nil && v >= 0 && v < math.MaxInt32 {
			return &v
		}
		return nil
	}
	index := number("index")
	if index == nil || !strings.HasPrefix(cell("uuid"), "GPU-") {
		return info, nil, nil, false
	}
	info = profile.Device{
		UUID: cell("uuid"), Index: int(*index), Name: cell("name"), Backend: "nvidia-smi",
		Driver: cell("driver_version"), PowerLimitW: number("power.limit"),
	}
	if mib := number("memory.total"); mib != nil {
		info.MemoryTotalBytes = ptr(int64(*mib) << 20)
	}
	if lanes := number("pcie.link.width.max"); lanes != nil {
		info.PCIeLanes = ptr(int64(*lanes))
	}

	var r Reading
	for _, g := range smiGauges {
		if v := number(g.field); v != nil {
			r.add(g.series, *v*g.unit)
		} else {
			missing = append(missing, g.field)
		}
	}
	watts := number("power.draw.instant")
	if watts != nil {
		r.add(series.Power, *watts)
	} else if watts = number("power.draw"); watts != nil {
		r.add(series.MeanPower, *watts)
	} else {
		missing = append(missing, "power.draw")
	}
	if reasons, err := strconv.ParseUint(cell("clocks_event_reasons.active"), 0, 64); err == nil {
		r.addThrottle(reasons, watts, info.PowerLimitW)
	} else {
		missing = append(missing, "throttling")
	}
	if busy, lanes := number("utilization.gpu"), number("pcie.link.width.current"); busy != nil && *busy >= 50 && lanes != nil {
		r.add(series.PCIeLanes, *lanes)
	}
	return info, r.Values, missing, true
}
