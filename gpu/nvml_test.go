//go:build linux && cgo && !nonvml

package gpu

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
)

type card = fakegpu.Card

const ourPID = 4242

// TestNVML runs its cases in one process, since that has to be built and started.
func TestNVML(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.NVML, func() {
		t.Run("readings", testReadings)
		t.Run("activity", testActivity)
		t.Run("processes", testProcesses)
		t.Run("processes in a container", testProcessesInAContainer)
		t.Run("links", testLinks)
		t.Run("in use", testInUse)
		t.Run("failures", testFailures)
		t.Run("choosing", testChoosing)
		t.Run("both vendors", testBothVendors)
	})
}

// openCard opens the one card of a new machine.
func openCard(t *testing.T, state card) (Device, *fakegpu.Machine) {
	t.Helper()
	m := fakegpu.NewMachine(1)
	m.Set(state)
	set := open(t, Options{Owns: func(pid int) bool { return pid == ourPID }})
	return set.Devices[0], m
}

// pretendNamespace says, for the rest of the test, whether the driver's PIDs are sure to be ours.
func pretendNamespace(t *testing.T, isHosts bool) {
	before := seesHostPIDs
	seesHostPIDs = func() bool { return isHosts }
	t.Cleanup(func() { seesHostPIDs = before })
}

func testReadings(t *testing.T) {
	d, _ := openCard(t, card{
		"total": 8192 * mib, "reserved": 408 * mib, "memory": 3 * gib,
		"utilization": 80, "watts": 123, "lanes": 8, "pcie_kb": 5, "nvlink_kib": 9,
	})
	info := d.Info()
	testenv.Near(t, "the total", info.MemoryTotalBytes, 8192*mib, 0)
	testenv.Near(t, "the reserve", info.MemoryReservedBytes, 408*mib, 0)
	testenv.Near(t, "the power limit", info.PowerLimitW, 400, 0)
	testenv.Near(t, "the bandwidth", info.BandwidthBytesPerS, 2048e9, 0)
	r := read(d, d.Lanes()...)
	wantValues(t, r, map[string]float64{
		series.Memory: 3 * gib, series.Utilization: 0.8, series.Power: 123, series.Temperature: 60,
		series.SMClock: 1400, series.MemoryClock: 1600, series.PCIeLanes: 8,
		series.PCIeReceived: 5120, series.PCIeSent: 0, series.NVLinkReceived: 9216, series.NVLinkSent: 7168,
	})
	if r.Notes != nil {
		t.Errorf("the notes are %q", r.Notes)
	}
}

func testActivity(t *testing.T) {
	d, _ := openCard(t, card{"no_metric": 5})
	wantValues(t, read(d, Slow), map[string]float64{series.SMActivity: 0, series.DRAMActivity: 0})
	time.Sleep(minGPMSpan) // The stand-in is C, so the clock is real.
	r := read(d, Slow)

	// The stand-in says 10% and 50%, of a span that is only known to be long enough.
	sm, dram := r.value(series.SMActivity), r.value(series.DRAMActivity)
	if sm == nil || *sm < 0.1*float64(minGPMSpan) {
		t.Fatalf("got %v with the notes %q", r.Values, r.Notes)
	}
	testenv.Near(t, "DRAM activity", dram, *sm*5, 1)
	testenv.Absent(t, "tensor activity", r.value(series.TensorActivity))
	testenv.Mentions(t, r.Notes, "tensor activity could not be read: not supported")

	d, _ = openCard(t, card{"no_gpm": 1})
	r = read(d, Slow)
	testenv.Absent(t, "SM activity without a monitor", r.value(series.SMActivity))
	testenv.Mentions(t, r.Notes, "SM, tensor and DRAM activity is not measured on Fake, model 0: not supported")
}

func testProcesses(t *testing.T) {
	pretendNamespace(t, true)
	const absent = -1
	for _, c := range []struct {
		name                          string
		state                         card
		own, others, graphics, memory float64
	}{
		{"nobody", nil, 0, 0, 0, absent},
		{"a desktop", card{"graphics_strangers": 3}, 0, 0, 3, absent},
		{"us and two others", card{"pid": ourPID, "pid_memory": gib, "strangers": 2}, 1, 2, 0, gib},
		{"us on two lists", card{"pid": ourPID, "graphics_pid": ourPID, "pid_memory": gib}, 1, 0, 0, gib},
		{"another on two lists", card{"pid": 7, "graphics_pid": 7}, 0, 1, 0, absent},
		{"us through Vulkan", card{"graphics_pid": ourPID, "pid_memory": gib, "graphics_strangers": 1}, 1, 0, 1, gib},
		{"us through MPS", card{"mps_pid": ourPID, "pid_memory": gib, "strangers": 1}, 1, 1, 0, gib},
		{"us with 0 bytes", card{"pid": ourPID, "pid_memory": 0}, 1, 0, 0, absent},
		{"us with no size", card{"pid": ourPID, "pid_memory": -1}, 1, 0, 0, absent},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, m := openCard(t, c.state)
			r := read(d, Slow)
			wantValues(t, r, map[string]float64{series.OwnProcesses: c.own, series.OtherProcesses: c.others, series.GraphicsProcesses: c.graphics})

			m.Set(card{"pid": 0, "graphics_pid": 0, "mps_pid": 0})
			afterExit := read(d, Slow)
			if c.memory == absent {
				testenv.Absent(t, "our memory", r.value(series.ProcessMemory))
				testenv.Absent(t, "our memory after exit", afterExit.value(series.ProcessMemory))
			} else {
				testenv.Near(t, "our memory", r.value(series.ProcessMemory), c.memory, 0)
				testenv.Near(t, "our memory after exit", afterExit.value(series.ProcessMemory), 0, 0)
			}
		})
	}
}

func testProcessesInAContainer(t *testing.T) {
	pretendNamespace(t, false)
	d, m := openCard(t, card{"strangers": 1})
	r := read(d, Slow)
	testenv.Absent(t, "others, who may be us", r.value(series.OtherProcesses))
	testenv.Absent(t, "our own", r.value(series.OwnProcesses))

	m.Set(card{"pid": ourPID, "pid_memory": gib})
	wantValues(t, read(d, Slow), map[string]float64{series.OtherProcesses: 1, series.ProcessMemory: gib})
}

func testLinks(t *testing.T) {
	for _, c := range []struct {
		name       string
		state      card
		integrated bool
	}{
		{"no memory of its own", card{"fail_memory": 3}, true},
		{"a GB10 that reports the machine's memory", card{"model": fakegpu.GB10}, true},
		{"a GH200", card{"model": fakegpu.GH200}, false},
		{"NVLink to the CPU", card{"c2c": 1}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, m := openCard(t, c.state)
			m.Set(card{"utilization": 96, "lanes": 1})
			testenv.Absent(t, "the link's width", read(d, Fast, Slow).value(series.PCIeLanes))
			testenv.Absent(t, "its greatest width", d.Info().PCIeLanes)
			if d.Info().Integrated != c.integrated {
				t.Errorf("Integrated is %v", d.Info().Integrated)
			}
		})
	}
	d, _ := openCard(t, card{"utilization": 49, "lanes": 1})
	testenv.Absent(t, "an idle link's width", read(d, Fast, Slow).value(series.PCIeLanes))
}

func testInUse(t *testing.T) {
	for key, want := range map[string]bool{"display": true, "graphics_strangers": true, "utilization": true, "watts": false} {
		if d, _ := openCard(t, card{key: 1}); d.Info().InUse != want {
			t.Errorf("with %s, InUse is %v", key, !want)
		}
	}
}

func testFailures(t *testing.T) {
	for _, c := range []struct {
		fault card
		want  []string
	}{
		{card{"fail_gpm": 25}, []string{"SM, tensor and DRAM activity could not be read: NVML error 25 (argument version mismatch)"}},
		{card{"fail_pcie": 4}, []string{"PCIe traffic could not be read: no permission"}},
		{card{"fail_memory_clock": 3}, []string{"the memory clock is not measured on Fake, model 0: not supported"}},
		{card{"fail_temperature": 10, "fail_energy": 77}, []string{
			"temperature could not be read: NVML error 10 (timeout)",
			"the energy counter could not be read: NVML error 77",
		}},
		{card{"fail_all": 999}, []string{"every reading of a card failed for a time: NVML error 999 (a fault inside the driver)"}},
	} {
		m := fakegpu.NewMachine(2)
		set := open(t, Options{})
		m.Set(c.fault, c.fault)
		// The two cards must use the same words, so that a run keeps them once.
		for _, d := range set.Devices {
			if got := read(d, d.Lanes()...).Notes; !slices.Equal(got, c.want) {
				t.Errorf("%v gave the notes %q, want %q", c.fault, got, c.want)
			}
			if again := read(d, d.Lanes()...).Notes; again != nil {
				t.Errorf("%v gave the notes %q again", c.fault, again)
			}
		}
	}

	d, m := openCard(t, nil)
	m.Set(card{"fail_temperature": 10})
	read(d, Fast)
	m.Set(card{"fail_temperature": 0})
	testenv.Near(t, "a reading whose fault has passed", read(d, Fast).value(series.Temperature), 60, 0)
}

func testChoosing(t *testing.T) {
	m := fakegpu.NewMachine(3)
	m.Set(nil, nil, card{"mig": 1})
	const all = "0 1 2 2i"
	for _, c := range []struct {
		option   string
		settings []string
		model    int64 // of the first card; the others are of model 0
		want     string
	}{
		{want: all},
		{settings: []string{"CUDA_VISIBLE_DEVICES="}},
		{settings: []string{"CUDA_VISIBLE_DEVICES=1,7,0"}, want: "1"},
		{settings: []string{"CUDA_VISIBLE_DEVICES=GPU-1a, 0"}, want: "0 1"},
		{settings: []string{"CUDA_VISIBLE_DEVICES=MIG-2aaa-0"}, want: "2i"},
		{settings: []string{"CUDA_VISIBLE_DEVICES=1"}, model: 1, want: all},
		{settings: []string{"CUDA_VISIBLE_DEVICES=1", "CUDA_DEVICE_ORDER=PCI_BUS_ID"}, model: 1, want: "1"},
		{settings: []string{"HIP_VISIBLE_DEVICES=1"}, want: all},
		{option: "1,0,1", settings: []string{"CUDA_VISIBLE_DEVICES=2"}, model: 1, want: "0 1"},
		{option: "2", want: "2 2i"},
		{option: "all", settings: []string{"CUDA_VISIBLE_DEVICES="}, want: all},
		{option: "none"},
	} {
		m.Set(card{"model": c.model})
		fakegpu.SetVisible(t, c.settings...)
		if got := indices(open(t, Options{Choose: []string{c.option}})); got != c.want {
			t.Errorf("%+v chose %q", c, got)
		}
	}

	set, err := Open(Options{Choose: []string{"MIG-2", "9", "GPU-"}, Root: t.TempDir()})
	t.Cleanup(set.Close) // Open returns the other cards even when it fails.
	if said := fmt.Sprint(err); !strings.Contains(said, `"9,GPU-"`) || !strings.Contains(said, "1 (Fake, model 0, GPU-1aaa-0)") {
		t.Errorf("the error is %q, want the missing cards and those that exist", said)
	}
	instance := set.Devices[0]
	testenv.Near(t, "the instance's size", instance.Info().MemoryTotalBytes, 10*gib, 0)
	testenv.Absent(t, "its power", read(instance, instance.Lanes()...).value(series.Power))
}

func testBothVendors(t *testing.T) {
	fakegpu.NewMachine(2)
	amd := fakegpu.NewAMDMachine(t, fakegpu.Radeon, fakegpu.Radeon)
	for settings, want := range map[string]string{
		"":                       "0 1 2 3",
		"CUDA_VISIBLE_DEVICES=1": "1",
		"HIP_VISIBLE_DEVICES=1":  "0 1 3",
		"CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=0": "2",
	} {
		fakegpu.SetVisible(t, strings.Fields(settings)...)
		if got := indices(open(t, Options{Root: amd.Root})); got != want {
			t.Errorf("%q chose %q, want %q", settings, got, want)
		}
	}
}

func TestOldDriver(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.OldNVML, func() {
		d, _ := openCard(t, card{"memory": gib, "reasons": 0x80})
		// Its count of used memory includes the reserve, so none must be taken off the total.
		testenv.Absent(t, "the reserve", d.Info().MemoryReservedBytes)
		r := read(d, d.Lanes()...)
		wantValues(t, r, map[string]float64{series.Memory: gib + 900*mib, series.MeanPower: 50, series.Braked: 1})
		testenv.Mentions(t, r.Notes, "NVLink traffic is not measured on Fake, model 0: the driver is too old")
	})
}

func TestNvidiaSMI(t *testing.T) {
	fakegpu.Isolate(t, fakegpu.SMI, func() {
		for _, isOld := range []int64{0, 1} {
			fakegpu.NewMachine(2).Set(card{"fail_new_fields": isOld}, card{"memory": 3 * gib})
			set := open(t, Options{})
			testenv.Mentions(t, set.Notes, "GPUs are read through nvidia-smi")
			d := set.Devices[1]
			testenv.Near(t, "the reserve", d.Info().MemoryReservedBytes, 900*mib, 0)
			r := read(d, Fast)
			testenv.Near(t, "memory", r.value(series.Memory), 3*gib, 0)
			if isOld == 1 {
				testenv.Mentions(t, r.Notes, "no figure on Fake, model 0 for throttling")
			}
		}
	})
}
