package gpu

import (
	"math"
	"slices"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
)

const (
	// brokenRow answers smiCoreFields.
	brokenRow = "1, GPU-ab, 535.1, Disabled, 81920, [N/A], [N/A], [GPU requires reset], [Unknown Error], [Insufficient Permissions], 41, NaN, 1593, A100, 80GB\r"
	// These answer smiFields.
	desktopRow = "0, GPU-ab, 595.71, Enabled, 8192, 819, 6967, 97, 180.5, 250.00, 61, 1900, 7751, 408, 241.25, 0x0000000000000004, 8, 16, NVIDIA GeForce RTX 2080 SUPER"
	gb10Row    = "0, GPU-ab, 580.173, Disabled, [N/A], [N/A], [N/A], 96, 40.17, [N/A], 55, 2400, [N/A], [N/A], 41.00, 0x0000000000000000, 1, 16, NVIDIA GB10"
)

func TestRowOfADesktopCard(t *testing.T) {
	row := parseSMIRow(smiFields, desktopRow)
	info := row.describe()
	testenv.Near(t, "the total", info.MemoryTotalBytes, 8192*mib, 0)
	testenv.Near(t, "the reserve", info.MemoryReservedBytes, 408*mib, 0)
	testenv.Near(t, "the lanes", info.PCIeLanes, 16, 0)
	if !info.InUse || info.Integrated {
		t.Errorf("got %+v, want a card in a slot that is in use", info)
	}
	values, missing := row.values()
	wantValues(t, &Reading{Values: values}, map[string]float64{
		series.Memory: 819 * mib, series.Utilization: 0.97, series.Power: 241.25, series.Temperature: 61,
		series.SMClock: 1900, series.MemoryClock: 7751, series.PowerCapped: 1, series.Overheated: 0, series.PCIeLanes: 8,
	})
	if missing != nil {
		t.Errorf("%v are missing", missing)
	}
}

func TestReserveIsWhatIsNeitherUsedNorFree(t *testing.T) {
	row := parseSMIRow(smiCoreFields, "0, GPU-ab, 525.1, Disabled, 8192, 214, 7570, 0, 9, 250, 30, 300, 405, RTX")
	testenv.Near(t, "the reserve", row.describe().MemoryReservedBytes, 408*mib, 0)
	if row.describe().InUse {
		t.Error("an idle card with no display is in use")
	}
}

func TestRowOfAGB10HasNoLink(t *testing.T) {
	row := parseSMIRow(smiFields, gb10Row)
	values, _ := row.values()
	testenv.Absent(t, "the link's width", (&Reading{Values: values}).value(series.PCIeLanes))
	testenv.Absent(t, "its greatest width", row.describe().PCIeLanes)
	if !row.describe().Integrated {
		t.Error("it is not known to be integrated")
	}
}

func TestCellsThatAreNotNumbersAreAbsent(t *testing.T) {
	row := parseSMIRow(smiCoreFields, brokenRow)
	info := row.describe()
	if info.Name != "A100, 80GB" || info.Index != 1 {
		t.Errorf("got %+v", info)
	}
	testenv.Near(t, "the total", info.MemoryTotalBytes, 80*gib, 0)
	testenv.Absent(t, "the reserve", info.MemoryReservedBytes)
	testenv.Absent(t, "the power limit", info.PowerLimitW)

	values, missing := row.values()
	wantValues(t, &Reading{Values: values}, map[string]float64{series.Temperature: 41, series.MemoryClock: 1593})
	if want := []string{"memory.used", "utilization.gpu", "clocks.sm", "power.draw", "throttling"}; !slices.Equal(missing, want) {
		t.Errorf("%v are missing, want %v", missing, want)
	}
}

func TestOtherLinesAreNotRows(t *testing.T) {
	for _, line := range []string{"", "No devices were found", "index, uuid, a, b, c, d, e, f, g, h, i, j, k, name"} {
		if row := parseSMIRow(smiCoreFields, line); row != nil {
			t.Errorf("%q was read as %v", line, row)
		}
	}
}

func TestThrottleReasons(t *testing.T) {
	for _, c := range []struct {
		name                string
		reasons             uint64
		watts               float64
		capped, hot, braked float64
	}{
		{"idle, with the cap's bit", 0x1 | 0x4, 50, 0, 0, 0},
		{"at the cap", 0x4, 360, 1, 0, 0},
		{"near the limit without the bit", 0, 400, 0, 0, 0},
		{"heat, by software", 0x20, 100, 0, 1, 0},
		{"heat, by hardware", 0x40 | 0x8, 100, 0, 1, 0},
		{"a slowdown with no cause", 0x8, 100, 0, 0, 1},
		{"the brake", 0x80, 100, 0, 0, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			var r Reading
			r.addThrottle(c.reasons, &c.watts, ptr(400.0))
			wantValues(t, &r, map[string]float64{series.PowerCapped: c.capped, series.Overheated: c.hot, series.Braked: c.braked})
		})
	}
}

func FuzzSMIRow(f *testing.F) {
	f.Add(brokenRow)
	f.Add(desktopRow)
	f.Fuzz(func(t *testing.T, line string) {
		for _, fields := range [][]string{smiFields, smiCoreFields} {
			row := parseSMIRow(fields, line)
			if row == nil {
				continue
			}
			if info := row.describe(); info.Index < 0 {
				t.Errorf("the index is %d", info.Index)
			}
			values, _ := row.values()
			for _, v := range values {
				if v.V < 0 || math.IsNaN(v.V) || math.IsInf(v.V, 0) {
					t.Errorf("%s = %v", v.Name, v.V)
				}
			}
		}
	})
}
