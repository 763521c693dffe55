package scope_test

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestAMDCards(t *testing.T) {
	const first, second = "sys/class/drm/card1/device/", "sys/class/drm/card10/device/"
	root := testenv.Tree(t.TempDir(), map[string]string{
		"sys/class/drm/card0/device/vendor": "0x8086\n", "sys/class/drm/card1-DP-1/device/vendor": "0x1002\n",
		first + "vendor": "0x1002\n", first + "unique_id": "abc\n", first + "mem_info_vram_total": "1000000\n",
		first + "hwmon/hwmon3/temp1_input": "61000\n", second + "vendor": "0x1002\n",
		second + "gpu_busy_percent/x": "a directory, so that reading it fails",
	})
	set := func(memory, busy, watts int) {
		synctest.Wait()
		testenv.Tree(root, map[string]string{
			first + "mem_info_vram_used": fmt.Sprint(memory), first + "gpu_busy_percent": fmt.Sprint(busy),
			first + "hwmon/hwmon3/power1_average": fmt.Sprint(watts * 1e6),
			second + "mem_info_gtt_used":          fmt.Sprint(2 * memory), second + "hwmon/hwmon4/power1_input": fmt.Sprint(watts * 1e5),
		})
	}
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	testenv.Check(os.Unsetenv("CUDA_VISIBLE_DEVICES"))
	synctest.Test(t, func(t *testing.T) {
		set(100, 0, 20)
		run := measure(t, func(*scope.Profile) {
			time.Sleep(time.Millisecond) // off the ticks, so that no reading falls on an edge
			set(900, 10, 100)
			scope.Mark("load")
			time.Sleep(time.Second)
			set(500, 95, 300)
			scope.Mark("decode", scope.Tokens(60))
			time.Sleep(4 * time.Second)
		}, scope.WithRoot(root), scope.WithGPUs("AMD-abc", "AMD-card10"))
		load, decode := run.Groups["load"].GPUs, run.Groups["decode"].GPUs
		testenv.Near(t, "load's rise", load[0].MemoryRiseBytes, 800, 0)
		testenv.Near(t, "decode's peak", decode[0].MemoryPeakBytes, 500, 0)
		testenv.Near(t, "utilization", decode[0].UtilizationMean, 0.95, 1e-9)
		testenv.Near(t, "energy", decode[0].EnergyJ, 1200, 1e-6)
		testenv.Near(t, "joules a token", decode[0].JoulesPerToken, 20, 1e-6)
		testenv.Near(t, "temperature", decode[0].TemperaturePeakC, 61, 0)
		testenv.Near(t, "an APU's memory", decode[1].SystemMemoryPeakBytes, 1000, 0)
		testenv.Near(t, "its energy", decode[1].EnergyJ, 120, 1e-6)
		testenv.Absent(t, "its utilization", decode[1].UtilizationMean)
		testenv.Mentions(t, run.Notes, "utilization could not be read")
	})
}
