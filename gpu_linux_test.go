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

// These tests follow a stand-in driver's values all the way to run.json.
// Package gpu tests the single readings.

type card = fakegpu.Card

const gib = 1 << 30

// holdFor keeps a scripted load for a while. The stand-in is C, so the clock is real.
func holdFor(name string, d time.Duration) {
	defer scope.Phase(name).End()
	time.Sleep(d)
}

func TestTwoCardsWithAScriptedLoad(t *testing.T) {
	for backend, kind := range map[string]fakegpu.Kind{"nvml": fakegpu.NVML, "nvidia-smi": fakegpu.SMI} {
		t.Run(backend, func(t *testing.T) {
			fakegpu.Isolate(t, kind, func() {
				m := fakegpu.NewMachine(2)
				run := measure(t, func(*scope.Profile) { playScriptedLoad(m) })
				if len(run.Devices) != 2 || run.Devices[1].Backend != backend || run.Devices[1].Name != "Fake, model 0" {
					t.Fatalf("devices = %+v\n%v", run.Devices, run)
				}
				checkScriptedLoad(t, run)
				if kind == fakegpu.NVML {
					checkWhatOnlyNVMLReads(t, run)
				}
			})
		})
	}
}

func playScriptedLoad(m *fakegpu.Machine) {
	const powerCap, slowdown, heat = 0x4, 0x8, 0x40
	m.Set(
		card{"memory": 10 * gib, "utilization": 20, "watts": 100, "pcie_kb": 1 << 20},
		card{"memory": 2 * gib},
	)
	holdFor("load", 1500*time.Millisecond)

	m.Set(
		card{
			"memory": 6 * gib, "utilization": 90, "watts": 380, "reasons": powerCap, "pcie_kb": 0,
			"pid": int64(os.Getpid()), "pid_memory": 5 * gib, "strangers": 2,
		},
		card{"utilization": 40, "watts": 200, "reasons": powerCap | heat | slowdown},
	)
	decode := scope.Phase("decode", scope.Tokens(100))
	time.Sleep(1200 * time.Millisecond)
	m.Set(card{"nvlink_kib": 1000})
	time.Sleep(1300 * time.Millisecond)
	decode.End()

	holdFor("blink", 150*time.Millisecond)
}

func checkScriptedLoad(t *testing.T, run *profile.Run) {
	t.Helper()
	load := run.Groups["load"]
	testenv.Near(t, "load's peak", load.GPUs[0].MemoryPeakBytes, 10*gib, 0)
	testenv.Near(t, "its rise", load.GPUs[0].MemoryRiseBytes, 10*gib-mib, 0)
	testenv.Near(t, "its energy", load.GPUs[0].EnergyJ, 100*load.WallS, 0.05*150)
	testenv.Absent(t, "joules a token under 2 s", load.GPUs[0].JoulesPerToken)

	decode := run.Groups["decode"]
	for i, want := range []struct{ memory, busy, watts, capped, hot float64 }{
		{memory: 6 * gib, busy: 0.9, watts: 380, capped: 1},
		{memory: 2 * gib, busy: 0.4, watts: 200, hot: 1},
	} {
		g := decode.GPUs[i]
		joules := want.watts * decode.WallS
		testenv.Near(t, "decode's peak", g.MemoryPeakBytes, want.memory, 0)
		testenv.Near(t, "utilization", g.UtilizationMean, want.busy, 1e-9)
		testenv.Near(t, "power", g.PowerMeanW, want.watts, 0.02*want.watts)
		testenv.Near(t, "energy", g.EnergyJ, joules, 0.02*joules)
		testenv.Near(t, "joules a token", g.JoulesPerToken, joules/100, 0.02*joules/100)
		testenv.Near(t, "the power cap, only near the limit", g.Throttle.PowerCapShare, want.capped, 0.02)
		testenv.Near(t, "heat", g.Throttle.ThermalShare, want.hot, 0.02)
		testenv.Near(t, "the brake", g.Throttle.HardwareShare, 0, 0)
		testenv.Near(t, "the clock", g.SMClockMeanMHz, 1400, 1e-6)
		testenv.Near(t, "temperature", g.TemperaturePeakC, 60, 0)
	}
	// A phase this short may fall between two of nvidia-smi's rows, and then lists no card.
	for _, g := range run.Groups["blink"].GPUs {
		testenv.Absent(t, "utilization in 150 ms", g.UtilizationMean)
	}
	testenv.Near(t, "processes, without nvidia-smi", run.Total.CPU.ProcessesPeak, 1, 0)
}

func checkWhatOnlyNVMLReads(t *testing.T, run *profile.Run) {
	t.Helper()
	load := run.Groups["load"]
	testenv.Near(t, "PCIe", load.GPUs[0].PCIeReceivedBytes, gib*load.WallS, 0.01*gib)
	g := run.Groups["decode"].GPUs[0]
	testenv.Near(t, "our own memory", g.ProcessMemoryPeakBytes, 5*gib, 0)
	testenv.Near(t, "other processes", g.OtherProcessesPeak, 2, 0)
	testenv.Near(t, "NVLink", g.NVLinkReceivedBytes, 1000<<10, 0.05*(1000<<10))
	testenv.Near(t, "SM activity", g.SMActivityMean, 0.10, 0.01)
	testenv.Near(t, "tensor activity", g.TensorActivityMean, 0.25, 0.01)
	testenv.Near(t, "DRAM activity", g.DRAMActivityMean, 0.50, 0.01)
}

// Card 0 has the fault, from the start or after the phase "before". Card 1 must go on.
func TestGPUFaults(t *testing.T) {
	for name, c := range map[string]struct {
		kind         fakegpu.Kind
		start, later card
		note         string
		check        func(t *testing.T, before, after *profile.GPU)
	}{
		"lost":          {later: card{"fail_all": 15}, note: "GPU 0 was lost", check: endsThere},
		"unknown error": {later: card{"fail_all": 999}, note: "NVML error 999", check: endsThere},
		"forbidden":     {start: card{"fail_handle": 4}, note: "GPU 0 is not measured: no permission", check: neverRead},
		"hangs": {
			later: card{"sleep_memory": 60000, "sleep_energy": 60000},
			note:  "GPU 0's gauges had not returned",
			check: func(t *testing.T, before, after *profile.GPU) {
				testenv.Near(t, "the peak before", before.MemoryPeakBytes, 3*gib, 0)
				testenv.Absent(t, "the peak after", after.MemoryPeakBytes)
			},
		},
		"GPM forbidden later": {
			later: card{"fail_gpm": 4},
			note:  "activity could not be read: no permission",
			check: func(t *testing.T, _, after *profile.GPU) {
				testenv.Absent(t, "SM activity", after.SMActivityMean)
				testenv.Near(t, "the peak", after.MemoryPeakBytes, 3*gib, 0)
			},
		},
		"old driver": {
			kind: fakegpu.OldNVML,
			note: "NVLink traffic is not measured",
			check: func(t *testing.T, _, after *profile.GPU) {
				testenv.Near(t, "the rise, without the reserve", after.MemoryRiseBytes, 3*gib-mib, 0)
				testenv.Near(t, "power", after.PowerMeanW, 50, 1e-6)
			},
		},
		"unified memory": {
			start: card{"fail_memory": 3},
			note:  "GPU memory is not measured",
			check: func(t *testing.T, _, after *profile.GPU) {
				testenv.Absent(t, "the peak", after.MemoryPeakBytes)
				testenv.Near(t, "power", after.PowerMeanW, 50, 1e-6)
			},
		},
		"host PIDs": {start: card{"strangers": 1}, note: "own GPU memory is not known", check: ownMemoryUnknown},
		"listed with 0 bytes": {
			start: card{"pid": int64(os.Getpid()), "pid_memory": 0},
			note:  "own GPU memory is not known",
			check: ownMemoryUnknown,
		},
		"N/A cells": {
			kind:  fakegpu.SMI,
			start: card{"fail_memory.used": 1, "fail_power.draw": 1, "fail_power.draw.instant": 1},
			note:  "no figure on Fake, model 0 for memory.used, power.draw",
			check: func(t *testing.T, _, after *profile.GPU) {
				testenv.Absent(t, "the peak", after.MemoryPeakBytes)
				testenv.Absent(t, "energy", after.EnergyJ)
				testenv.Near(t, "temperature", after.TemperaturePeakC, 60, 0)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			fakegpu.Isolate(t, c.kind, func() {
				run := runWithFault(t, c.start, c.later)
				testenv.Mentions(t, run.Notes, c.note)
				c.check(t, gpuOf(run, "before", 0), gpuOf(run, "after", 0))
				testenv.Near(t, "the other card", gpuOf(run, "after", 1).TemperaturePeakC, 60, 0)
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

		// A hang lasts a minute, so this limit holds on any machine.
		begun := time.Now()
		testenv.Check(p.Stop())
		if took := time.Since(begun); took > 5*time.Second {
			t.Errorf("Stop took %v", took)
		}
	})
}

// gpuOf returns a group's figures for one of the stand-in's cards. They are
// empty if it was not read.
func gpuOf(run *profile.Run, group string, index int) *profile.GPU {
	for _, g := range run.Group(group).GPUs {
		if g.UUID == fmt.Sprintf("GPU-%daaa-0", index) {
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
	if before.UUID != "" || after.UUID != "" {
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
		endsThere(t, gpuOf(run, "before", 0), gpuOf(run, "after", 0))
		testenv.Absent(t, "energy for half a run", run.Total.GPUs[0].EnergyJ)
		testenv.Mentions(t, run.Notes, "nvidia-smi ended during the run (Unable to determine the device handle)")
	})
}

func TestNoUsableDriver(t *testing.T) {
	for _, c := range []struct {
		name  string
		state card
		note  string
	}{
		{"versions differ", card{"fail_init": 18}, "the library and the driver differ in version, nvidia-smi is not on PATH"},
		{"hangs", card{"sleep_start": 60000}, "the driver had not answered"},
		{"no card", card{"count": 0}, "lists no card"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fakegpu.Isolate(t, fakegpu.NVML, func() {
				fakegpu.NewMachine(1).Set(c.state)
				run := measure(t, func(*scope.Profile) {}, scope.WithRoot(t.TempDir()))
				testenv.Mentions(t, run.Notes, "GPU")
				testenv.Mentions(t, run.Notes, c.note)
			})
		})
	}
}

func TestBadCardsAtTheStartCostOnlyThemselves(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		fakegpu.NewMachine(3).Set(card{"fail_handle": 15}, card{"sleep_memory": 60000})
		fakegpu.SetVisible(t, "CUDA_VISIBLE_DEVICES=0,1,2")
		run := measure(t, func(p *scope.Profile) {
			await(t, "the third card", func() bool { return len(p.Report().Total.GPUs) == 1 })
		})
		testenv.Mentions(t, run.Notes, "GPU 0 is not measured: the card is lost")
		testenv.Mentions(t, run.Notes, "GPU 1 is not measured: it does not answer")
	})
}

func TestCardThatDoesNotExist(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		fakegpu.NewMachine(2)
		p := scope.Start(t.TempDir(), scope.WithGPUs("1", "9"))
		if said := fmt.Sprint(p.Stop()); !strings.Contains(said, `no single GPU matches "9"`) {
			t.Errorf("Stop = %s, want it to name the missing card", said)
		}
		if devices := p.Report().Devices; len(devices) != 1 || devices[0].Index != 1 || !devices[0].Chosen {
			t.Errorf("the devices are %+v, want the one that exists", devices)
		}
	})
}

func TestSlowEnergyReadsDelayNoTick(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		const cards, length, ticks = 8, 4 * time.Second, 200
		fakegpu.NewMachine(cards).Set(slices.Repeat([]card{{"sleep_energy": 100, "sleep_pcie": 20}}, cards)...)
		dir := t.TempDir()
		p := scope.Start(dir)
		holdFor("decode", length)
		testenv.Check(p.Stop())

		// The process's gauges must keep the rate, and so must each card's.
		readings := map[string]float64{}
		damage := testenv.Must(store.Scan(filepath.Join(dir, store.RecordingFile), func(r profile.Record) error {
			if r.Tick == nil || r.Tick.T >= int64(length) {
				return nil
			}
			if _, isOfGauges := r.Tick.Values.Get("memory"); isOfGauges || r.Tick.Paced {
				readings[r.Tick.Source]++
			}
			return nil
		}))
		testenv.Check(damage)
		if len(readings) != cards+1 {
			t.Errorf("the sources are %v, want the process and each card", readings)
		}
		for source, n := range readings {
			if n < 0.95*ticks {
				t.Errorf("%q was read %v times in %v", source, n, length)
			}
		}
	})
}
