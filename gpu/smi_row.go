package gpu

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const mebibyte = 1 << 20

// The fields that nvidia-smi is asked for. The name comes last, since it can
// hold a comma.
var (
	// smiCoreFields are known to every driver.
	smiCoreFields = []string{
		"index", "uuid", "driver_version", "display_active",
		"memory.total", "memory.used", "memory.free", "utilization.gpu",
		"power.draw", "power.limit", "temperature.gpu", "clocks.sm", "clocks.mem", "name",
	}
	// smiFields are known to drivers from 535 on.
	smiFields = slices.Insert(slices.Clone(smiCoreFields), len(smiCoreFields)-1,
		"memory.reserved", "power.draw.instant", "clocks_event_reasons.active",
		"pcie.link.width.current", "pcie.link.width.max")
)

// smiGauges are the fields that become readings as they are.
var smiGauges = []struct {
	field  string
	series string
	unit   float64 // of the field, in the series' unit
}{
	{"memory.used", series.Memory, mebibyte},
	{"utilization.gpu", series.Utilization, 0.01},
	{"temperature.gpu", series.Temperature, 1},
	{"clocks.sm", series.SMClock, 1},
	{"clocks.mem", series.MemoryClock, 1},
}

// An smiRow is one line of nvidia-smi's output: one card's cells, by field.
type smiRow map[string]string

// parseSMIRow returns nil if the line is something else, such as an error.
func parseSMIRow(fields []string, line string) smiRow {
	cells := strings.SplitN(line, ",", len(fields))
	if len(cells) != len(fields) {
		return nil
	}
	row := smiRow{}
	for i, field := range fields {
		row[field] = text.Clip(strings.TrimSpace(cells[i]), maxText)
	}
	if row.number("index") == nil || !strings.HasPrefix(row["uuid"], "GPU-") {
		return nil
	}
	return row
}

// number returns nil for a cell such as "[N/A]" or "[Unknown Error]".
func (row smiRow) number(field string) *float64 {
	v, err := strconv.ParseFloat(row[field], 64)
	if err == nil && v >= 0 && v < math.MaxInt32 {
		return &v
	}
	return nil
}

// atLeast reports whether a cell is a number, and no less than least.
func (row smiRow) atLeast(field string, least float64) bool {
	v := row.number(field)
	return v != nil && *v >= least
}

// describe returns the facts about the card that do not change.
func (row smiRow) describe() profile.Device {
	info := profile.Device{
		UUID:        row["uuid"],
		Index:       int(*row.number("index")),
		Name:        row["name"],
		Backend:     "nvidia-smi",
		Driver:      row["driver_version"],
		PowerLimitW: row.number("power.limit"),
		Integrated:  row.isIntegrated(),
		InUse:       row["display_active"] == "Enabled" || row.atLeast("utilization.gpu", 1),
	}
	if total := row.number("memory.total"); total != nil && *total > 0 {
		info.MemoryTotalBytes = ptr(int64(*total) * mebibyte)
		if reserved := row.reserved(); reserved != nil && *reserved < *total {
			info.MemoryReservedBytes = ptr(int64(*reserved) * mebibyte)
		}
	}
	if lanes := row.number("pcie.link.width.max"); lanes != nil && row.isInSlot() {
		info.PCIeLanes = ptr(int64(*lanes))
	}
	return info
}

// reserved returns the MiB that the driver keeps for itself. Where there is no
// such field, it is what is neither used nor free.
func (row smiRow) reserved() *float64 {
	if reserved := row.number("memory.reserved"); reserved != nil {
		return reserved
	}
	total := row.number("memory.total")
	used := row.number("memory.used")
	free := row.number("memory.free")
	if total == nil || used == nil || free == nil {
		return nil
	}
	return ptr(max(*total-*used-*free, 0))
}

// isIntegrated reports whether the card has no memory of its own.
func (row smiRow) isIntegrated() bool {
	total := row["memory.total"]
	return total == "[N/A]" || total == "[Not Supported]" || isOneOf(row["name"], integratedChips)
}

// isInSlot reports whether the card's data travels over PCIe. The others show
// a placeholder of one lane.
func (row smiRow) isInSlot() bool { return !row.isIntegrated() && !isOneOf(row["name"], superchips) }

// values returns the row's readings, and names those that it lacks.
func (row smiRow) values() (values profile.Values, missing []string) {
	var r Reading
	for _, gauge := range smiGauges {
		if v := row.number(gauge.field); v != nil {
			r.add(gauge.series, *v*gauge.unit)
		} else {
			missing = append(missing, gauge.field)
		}
	}

	instant := row.number("power.draw.instant")
	mean := row.number("power.draw")
	switch {
	case instant != nil:
		r.add(series.Power, *instant)
	case mean != nil:
		r.add(series.MeanPower, *mean)
	default:
		missing = append(missing, "power.draw")
	}

	if reasons, err := strconv.ParseUint(row["clocks_event_reasons.active"], 0, 64); err == nil {
		r.addThrottle(reasons, cmp.Or(instant, mean), row.number("power.limit"))
	} else {
		missing = append(missing, "throttling")
	}

	lanes := row.number("pcie.link.width.current")
	if lanes != nil && row.isInSlot() && row.atLeast("utilization.gpu", linkAwakePercent) {
		r.add(series.PCIeLanes, *lanes)
	}
	return r.Values, missing
}
