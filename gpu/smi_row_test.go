package gpu

import (
	"math"
	"slices"
	"testing"

	"github.com/scope/scope/internal/series"
)

const row = "1, GPU-ab, 535.1, 81920, [N/A], [GPU requires reset], [Unknown Error], [Insufficient Permissions], 41, NaN, 1593, A100, 80GB\r"

func TestCellsThatAreNotNumbersAreAbsent(t *testing.T) {
	info, values, missing, ok := parseSMIRow(smiCoreFields, row)
	if !ok || info.Name != "A100, 80GB" || *info.MemoryTotalBytes != 80<<30 || info.PowerLimitW != nil {
		t.Errorf("got %+v, %v", info, ok)
	}
	if len(values) != 2 || values[0].Name != series.Temperature || values[1].V != 1593 || !slices.Contains(missing, "clocks.sm") {
		t.Errorf("values %v, missing %v", values, missing)
	}
}

func FuzzSMIRow(f *testing.F) {
	f.Add(row)
	f.Fuzz(func(t *testing.T, line string) {
		for _, fields := range [][]string{smiFields, smiCoreFields} {
			_, values, _, _ := parseSMIRow(fields, line)
			for _, v := range values {
				if !(v.V >= 0) || math.IsInf(v.V, 0) {
					t.Errorf("%s = %v", v.Name, v.V)
				}
			}
		}
	})
}
