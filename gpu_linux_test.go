//go:build cgo && !nonvml

package scope_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

type card = fakegpu.Card

const gib = 1 << 30

// holdFor keeps a scripted load for a while. The fake driver is C, so the clock is real.
func holdFor(name string, d time.Duration) {
	defer scope.Phase(name).End()
	time.Sleep(d)
}

func TestTwoCardsWithAScriptedLoad(t *testing.T) {
	for backend, kind := range map[string]fakegpu.Kind{"nvml": fakegpu.NVML, "nvidia-smi": fakegpu.SMI} {
		t.Run(backend, func(t *testing.T) {
			fakegpu.Isolate(t, kind, func() {
				m := fakegpu.NewMachine(2)
				run := measure(t, func(*scope.Profile) {
					m.Set(card{"memory": 10 * gib, "utilization": 20, "watts": 100, "pcie_kb": 1 << 20}, card{"memory": 2 * gib})
					holdFor("load", 1500*time.Millisecond)
					m.Set(card{"memory": 6 * gib, "utilization": 90, "watts": 380, "reasons": 0x4, "pcie_kb": 0, "pid": int64(os.Getpid()), "pid_memory": 5 * gib, "strangers": 2},
						card{"utilization": 40, "watts": 200, "reasons": 0x4 | 0x40 | 0x8})
					decode := scope.Phase("decode", scope.Tokens(100))
					time.Sleep(1200 * time.Millisecond)
					m.Set(card{"nvlink_kib": 1000})
					time.Sleep(1300 * time.Millisecond)
					decode.End()
					holdFor("blink", 150*time.Millisecond)
				})
				checkScriptedLoad(t, run, backend)
			})
		})
	}
}

func checkScriptedLoad(t *testing.T, run *profile.Run, backend string) {
	t.Helper()
	if len(run.Devices) != 2 || run.Devices[1].Backend != backend || run.Devices[1].Name != "Fake, model 0" {
		t.Fatalf("devices = %+v\n%v", run.Devices, run)
	}
	load, decode := run.Groups["load"], run.Groups["decode"]
	testenv.Near(t, "load's peak", load.GPUs[0].MemoryPeakBytes, 10*gib, 0)
	testenv.Near(t, "its rise", load.GPUs[0].MemoryRiseBytes, 10*gib-mib, 0)
	testenv.Near(t, "its energy", load.GPUs[0].EnergyJ, 100*load.WallS, 0.05*150)
	testenv.Absent(t, "joules a token under 2 s", load.GPUs[0].JoulesPerToken)
	for i, want := range []struct{ memory, busy, watts, capped, hot float64 }{{6 * gib, 0.9, 380, 1, 0}, {2 * gib, 0.4, 200, 0, 1}} {
		g := decode.GPUs[i]
		testenv.Near(t, "decode's peak", g.MemoryPeakBytes, want.memory, 0)
		testenv.Near(t, "utilization", g.UtilizationMean, want.busy, 1e-9)
		testenv.Near(t, "power", g.PowerMeanW, want.watts, 0.02*want.watts)
		testenv.Near(t, "energy", g.EnergyJ, want.watts*decode.WallS, 0.02*want.watts*decode.WallS)
		testenv.Near(t, "joules a token", g.JoulesPerToken, want.watts*decode.WallS/100, 0.0002*want.watts*decode.WallS)
		testenv.Near(t, "the power cap, only near the limit", g.Throttle.PowerCapShare, want.capped, 0.02)
		testenv.Near(t, "heat", g.Throttle.ThermalShare, want.hot, 0.02)
		testenv.Near(t, "the brake", g.Throttle.HardwareShare, 0, 0)
		testenv.Near(t, "the clock", g.SMClockMeanMHz, 1400, 1e-6)
		testenv.Near(t, "temperature", g.TemperaturePeakC, 60, 0)
	}
	testenv.Absent(t, "utilization in 150 ms", run.Groups["blink"].GPUs[0].UtilizationMean)
	testenv.Near(t, "processes, without nvidia-smi", run.Total.CPU.ProcessesPeak, 1, 0)
	if backend != "nvml" {
		return
	}
	g := decode.GPUs[0]
	testenv.Near(t, "our own memory", g.ProcessMemoryPeakBytes, 5*gib, 0)
	testenv.Near(t, "other processes", g.OtherProcessesPeak, 2, 0)
	testenv.Near(t, "PCIe", load.GPUs[0].PCIeReceivedBytes, gib*load.WallS, 0.01*gib)
	testenv.Near(t, "NVLink", g.NVLinkReceivedBytes, 1000<<10, 0.05*(1000<<10))
	testenv.Near(t, "SM activity", g.SMActivityMean, 0.10, 0.01)
	testenv.Near(t, "tensor activity", g.TensorActivityMean, 0.25, 0.01)
	testenv.Near(t, "DRAM activity", g.DRAMActivityMean, 0.50, 0.01)
	testenv.Near(t, "bandwidth", run.Devices[0].BandwidthBytesPerS, 2*1600e6*5120/8, 0)
}

// Card 0 has the fault, from the start or after "before". Card 1 must go on.
func TestGPUFaults(t *testing.T) {
	me := func() int64 { return int64(os.Getpid()) }
	for name, c := range map[string]struct {
		kind         fakegpu.Kind
		start, later card
		note         string
		check        func(t *testing.T, before, after *profile.GPU)
	}{
		"lost": {later: card{"fail_all": 15}, note: "GPU 0 was lost", check: endsThere},
		"hangs": {later: card{"sleep_memory": 60000, "sleep_energy": 60000}, note: "GPU 0's gauges had not returned", check: func(t *testing.T, before, after *profile.GPU) {
			testenv.Near(t, "the peak before", before.MemoryPeakBytes, 3*gib, 0)
			testenv.Absent(t, "the peak after", after.MemoryPeakBytes)
		}},
		"unknown error": {later: card{"fail_all": 999}, note: "NVML error 999", check: endsThere},
		"forbidden":     {start: card{"fail_handle": 4}, note: "GPU 0 is not measured: no permission", check: neverRead},
		"GPM forbidden later": {later: card{"fail_gpm": 4}, note: "activity could not be read: no permission", check: func(t *testing.T, _, after *profile.GPU) {
			testenv.Absent(t, "SM activity", after.SMActivityMean)
			testenv.Near(t, "the peak", after.MemoryPeakBytes, 3*gib, 0)
		}},
		"old driver": {kind: fakegpu.OldNVML, start: card{"reasons": 0x80}, note: "NVLink traffic is not measured on Fake, model 0: the driver is too old", check: func(t *testing.T, _, after *profile.GPU) {
			testenv.Near(t, "the rise, without the reserve", after.MemoryRiseBytes, 3*gib-mib, 0)
			testenv.Near(t, "power", after.PowerMeanW, 50, 1e-6)
			testenv.Near(t, "the brake", after.Throttle.HardwareShare, 1, 1e-9)
		}},
		"unified memory": {start: card{"fail_memory": 3}, note: "GPU memory is not measured", check: func(t *testing.T, _, after *profile.GPU) {
			testenv.Absent(t, "the peak", after.MemoryPeakBytes)
			testenv.Near(t, "power", after.PowerMeanW, 50, 1e-6)
		}},
		"host PIDs":      {start: card{"strangers": 1}, note: "own GPU memory is not known", check: ownMemoryUnknown},
		"memory unknown": {start: card{"pid": me(), "pid_memory": -1}, note: "own GPU memory is not known", check: ownMemoryUnknown},
		"N/A cells": {kind: fakegpu.SMI, start: card{"fail_memory.used": 1, "fail_power.draw": 1, "fail_power.draw.instant": 1}, note: "no figure on Fake, model 0 for memory.used, power.draw", check: func(t *testing.T, _, after *profile.GPU) {
			testenv.Absent(t, "the peak", after.MemoryPeakBytes)
			testenv.Absent(t, "energy", after.EnergyJ)
			testenv.Near(t, "temperature", after.TemperaturePeakC, 60, 0)
		}},
		"old nvidia-smi": {kind: fakegpu.SMI, start: card{"fail_new_fields": 1}, note: "for throttling", check: func(t *testing.T, _, after *profile.GPU) {
			testenv.Near(t, "the peak", after.MemoryPeakBytes, 3*gib, 0)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			fakegpu.Isolate(t, c.kind, func() {
				run := runWithFault(t, c.start, c.later)
				testenv.Mentions(t, run.Notes, c.note)
				c.check(t, gpuOf(run, "before", "GPU-0aaa-0"), gpuOf(run, "after", "GPU-0aaa-0"))
				testenv.Near(t, "the other card", gpuOf(run, "after", "GPU-1aaa-0").TemperaturePeakC, 60, 0)
			})
		})
	}
}

func runWithFault(t *testing.T, start, later card) *profile.Run {
	t.Helper()
	m := fakegpu.NewMachine(2)
	m.Set(start)
	return measure(t, func(p *scope.Profile) {
		m.Set(card{"memory": 3 * gib})
		holdFor("before", 400*time.Millisecond)
		m.Set(later)
		holdFor("after", 700*time.Millisecond)
		begun := time.Now()
		if testenv.Check(p.Stop()); time.Since(begun) > 5*time.Second { // a hang lasts a minute
			t.Errorf("Stop took %v", time.Since(begun))
		}
	})
}

func gpuOf(run *profile.Run, group, uuid string) *profile.GPU {
	for _, g := range run.Group(group).GPUs {
		if g.UUID == uuid {
			return &g
		}
	}
	return &profile.GPU{}
}

func endsThere(t *testing.T, before, after *profile.GPU) {
	testenv.Near(t, "the peak before", before.MemoryPeakBytes, 3*gib, 0)
	neverRead(t, after, after)
}

func neverRead(t *testing.T, before, after *profile.GPU) {
	if before.UUID+after.UUID != "" {
		t.Errorf("a card that was not read has figures: %+v, %+v", before, after)
	}
}

func ownMemoryUnknown(t *testing.T, _, after *profile.GPU) {
	testenv.Absent(t, "our own memory", after.ProcessMemoryPeakBytes)
	testenv.Near(t, "the card's", after.MemoryPeakBytes, 3*gib, 0)
}

func TestNvidiaSMIDies(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.SMI, func() {
		run := runWithFault(t, nil, card{"fail_smi": 1})
		endsThere(t, gpuOf(run, "before", "GPU-0aaa-0"), gpuOf(run, "after", "GPU-0aaa-0"))
		testenv.Absent(t, "energy for half a run", run.Total.GPUs[0].EnergyJ)
		testenv.Mentions(t, run.Notes, "nvidia-smi ended during the run (Unable to determine the device handle)")
	})
}

func TestNoUsableDriver(t *testing.T) {
	for note, start := range map[string]card{
		"the library and the driver differ in version, nvidia-smi is not on PATH": {"fail_init": 18},
		"the driver had not answered": {"sleep_start": 60000},
		"lists no card":               {"count": 0},
	} {
		t.Run(note[:12], func(t *testing.T) {
			fakegpu.Isolate(t, fakegpu.NVML, func() {
				fakegpu.NewMachine(1).Set(start)
				run := measure(t, func(*scope.Profile) {}, scope.WithRoot(t.TempDir()))
				testenv.Mentions(t, run.Notes, "GPU")
				testenv.Mentions(t, run.Notes, note)
			})
		})
	}
}

func TestBadCardsAtTheStartCostOnlyThemselves(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		fakegpu.NewMachine(3).Set(card{"fail_handle": 15}, card{"sleep_memory": 60000})
		testenv.Check(os.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2"))
		run := measure(t, func(p *scope.Profile) {
			await(t, "the third card", func() bool { return len(p.Report().Total.GPUs) == 1 })
		})
		testenv.Mentions(t, run.Notes, "GPU 0 is not measured: the card is lost")
		testenv.Mentions(t, run.Notes, "GPU 1 is not measured: it does not answer")
	})
}

func TestChoosingCards(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		m := fakegpu.NewMachine(3)
		m.Set(nil, nil, card{"mig": 1})
		const unset = "unset"
		for _, c := range []struct {
			option, visible, order string
			model                  int64
			want                   string
		}{
			{"", unset, "", 0, "GPU-0 GPU-1 GPU-2 MIG-2"},
			{"", "", "", 0, ""},
			{"", "1,7,0", "", 0, "GPU-1"},
			{"", "GPU-1a, 0", "", 0, "GPU-0 GPU-1"},
			{"", "MIG-2aaa-0", "", 0, "MIG-2"},
			{"", "1", "", 1, "GPU-0 GPU-1 GPU-2 MIG-2"},
			{"", "1", "PCI_BUS_ID", 1, "GPU-1"},
			{"1,0,1", "2", "", 1, "GPU-0 GPU-1"},
			{"all", "", "", 0, "GPU-0 GPU-1 GPU-2 MIG-2"},
			{"none", unset, "", 0, ""},
		} {
			m.Set(card{"model": c.model})
			testenv.Check(os.Setenv("CUDA_DEVICE_ORDER", c.order))
			if testenv.Check(os.Setenv("CUDA_VISIBLE_DEVICES", c.visible)); c.visible == unset {
				testenv.Check(os.Unsetenv("CUDA_VISIBLE_DEVICES"))
			}
			var got []string
			for _, d := range measure(t, func(*scope.Profile) {}, scope.WithGPUs(c.option)).Devices {
				got = append(got, d.UUID[:5])
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%+v chose %v", c, got)
			}
		}

		p := scope.Start(t.TempDir(), scope.WithGPUs("MIG-2", "9"))
		if err := fmt.Sprint(p.Stop()); !strings.Contains(err, `"9"`) || !strings.Contains(err, "1 (Fake, model 0, GPU-1aaa-0)") {
			t.Errorf("Stop = %s, want the missing card and those that exist", err)
		}
		run := p.Report()
		testenv.Near(t, "the instance's size", run.Devices[0].MemoryTotalBytes, 10*gib, 0)
		testenv.Near(t, "its memory", run.Total.GPUs[0].MemoryPeakBytes, mib, 0)
		testenv.Absent(t, "its utilization", run.Total.GPUs[0].UtilizationMean)
	})
}

func TestSlowEnergyReadsDelayNoTick(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		fakegpu.NewMachine(8).Set(slices.Repeat([]card{{"sleep_energy": 100, "sleep_pcie": 20}}, 8)...)
		dir := t.TempDir()
		p := scope.Start(dir)
		holdFor("decode", 4*time.Second)
		testenv.Check(p.Stop())
		// Each card's own gauges must keep the rate too.
		readings := map[string]float64{}
		damage := testenv.Must(store.Scan(filepath.Join(dir, store.RecordingFile), func(r profile.Record) error {
			if r.Tick != nil && r.Tick.T < 4e9 {
				if _, ok := r.Tick.Values.Get("memory"); ok || r.Tick.Paced {
					readings[r.Tick.Source]++
				}
			}
			return nil
		}))
		testenv.Check(damage)
		t.Log(readings)
		for source, n := range readings {
			if n < 0.95*200 || len(readings) != 9 {
				t.Errorf("%q was read %v times in 4 s", source, n)
			}
		}
	})
}
