package scope_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// runOnAMD plays a second of loading and four seconds of decoding on one of a
// machine's cards. Each phase begins by writing its files.
func runOnAMD(t *testing.T, m *fakegpu.AMDMachine, card int, load, decode fakegpu.Files) *profile.Run {
	t.Helper()
	// The machine may have real NVIDIA cards too.
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	var run *profile.Run
	synctest.Test(t, func(t *testing.T) {
		run = measure(t, func(*scope.Profile) {
			time.Sleep(time.Millisecond) // Now no reading falls on a phase's edge.
			synctest.Wait()
			m.Set(card, load)
			scope.Mark("load")
			time.Sleep(time.Second)

			synctest.Wait()
			m.Set(card, decode)
			scope.Mark("decode", scope.Tokens(60))
			time.Sleep(4 * time.Second)
		}, scope.WithRoot(m.Root))
	})
	return run
}

func TestOneAMDCardOfEight(t *testing.T) {
	m := fakegpu.NewAMDMachine(t, slices.Repeat([]fakegpu.Files{fakegpu.Radeon}, 8)...)
	for card := range 8 {
		m.AddAgent(card, 0)
	}
	fakegpu.SetVisible(t, "HIP_VISIBLE_DEVICES=5")
	run := runOnAMD(t, m, 5,
		fakegpu.Files{"mem_info_vram_used": "900000000"},
		fakegpu.Files{"mem_info_vram_used": "500000000", "gpu_busy_percent": "95", fakegpu.Hwmon + "power1_average": "300000000"},
	)
	if len(run.Devices) != 1 || run.Devices[0].Index != 5 {
		t.Fatalf("the devices are %+v, want the sixth alone", run.Devices)
	}
	testenv.Near(t, "load's rise", run.Groups["load"].GPUs[0].MemoryRiseBytes, 900e6, 0)
	decode := run.Groups["decode"].GPUs[0]
	testenv.Near(t, "decode's peak", decode.MemoryPeakBytes, 500e6, 0)
	testenv.Near(t, "utilization", decode.UtilizationMean, 0.95, 1e-9)
	testenv.Near(t, "energy", decode.EnergyJ, 300*4, 1e-6)
	testenv.Near(t, "joules a token", decode.JoulesPerToken, 300*4/60, 1e-6)
}

func TestModelOnAnAPU(t *testing.T) {
	const model = 40 << 30
	m := fakegpu.NewAMDMachine(t, fakegpu.StrixHalo.With(fakegpu.Files{"mem_info_vram_used": "2000000000"}))
	fakegpu.SetVisible(t, "HIP_VISIBLE_DEVICES=0")
	run := runOnAMD(t, m, 0,
		fakegpu.Files{"mem_info_gtt_used": fmt.Sprint(int64(model))},
		fakegpu.Files{"gpu_busy_percent": "97"},
	)
	testenv.Near(t, "the rise", run.Total.GPUs[0].MemoryRiseBytes, model, 0)
	testenv.Near(t, "the peak", run.Total.GPUs[0].MemoryPeakBytes, model+2e9, 0)
	testenv.Mentions(t, run.Notes, "its power and energy include the CPU's")
	if got := run.Diagnosis.Verdicts["decode"].Cause; got != "gpu" {
		t.Errorf("the verdict is %s, want gpu\n%v", got, run)
	}
}
