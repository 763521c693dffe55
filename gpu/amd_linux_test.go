package gpu

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
)

type files = fakegpu.Files

const hwmon = fakegpu.Hwmon

// loaded has 2 GiB in VRAM and 40 GiB in GTT.
var loaded = files{"mem_info_vram_used": fmt.Sprint(2 * gib), "mem_info_gtt_used": fmt.Sprint(40 * gib)}

func openOneAMD(t *testing.T, card files) *amdCard {
	t.Helper()
	return openAMD(fakegpu.NewAMDMachine(t, card).Root, 0)[0]
}

func TestAMDCardWithMemoryOfItsOwn(t *testing.T) {
	card := openOneAMD(t, fakegpu.Radeon.With(loaded).With(files{"gpu_busy_percent": "95\n"}))
	testenv.Near(t, "the total", card.Info().MemoryTotalBytes, 24*gib, 0)
	testenv.Near(t, "the power limit", card.Info().PowerLimitW, 327, 0)
	r := read(card, Fast)
	wantValues(t, r, map[string]float64{
		series.Memory: 2 * gib, series.SystemMemory: 40 * gib, series.Utilization: 0.95,
		series.MeanPower: 20, series.Temperature: 45, series.SMClock: 2000, series.MemoryClock: 1249,
	})
	if r.Notes != nil {
		t.Errorf("the notes are %q", r.Notes)
	}
}

func TestAPUsCountBothPools(t *testing.T) {
	for _, c := range []struct {
		name                 string
		files                files
		used, total, celsius float64
	}{
		{"Strix Halo", fakegpu.StrixHalo.With(loaded), 42 * gib, 112 * gib, 45},
		{"with 96 GiB set aside", fakegpu.StrixHalo.With(loaded).With(files{"mem_info_vram_total": fmt.Sprint(96 * gib)}), 42 * gib, 206 * gib, 45},
		{"with no voltages", fakegpu.StrixHalo.With(loaded).With(files{hwmon + "in1_label": ""}), 42 * gib, 112 * gib, 45},
		{"MI300A", fakegpu.MI300A.With(loaded).With(files{"mem_info_vram_used": "0"}), 40 * gib, 128 * gib, 55},
		{"with no files for VRAM", fakegpu.MI300A.With(loaded).With(files{"device": "0x1", "mem_info_vram_total": "", "mem_info_vram_used": ""}), 40 * gib, 128 * gib, 55},
	} {
		t.Run(c.name, func(t *testing.T) {
			card := openOneAMD(t, c.files)
			testenv.Near(t, "the total", card.Info().MemoryTotalBytes, c.total, 0)
			r := read(card, Fast)
			wantValues(t, r, map[string]float64{series.Memory: c.used, series.SystemMemory: 40 * gib, series.Temperature: c.celsius})
			testenv.Mentions(t, r.Notes, "its power and energy include the CPU's")
			if again := read(card, Fast); again.Notes != nil {
				t.Errorf("a second reading has the notes %q", again.Notes)
			}
		})
	}
}

func TestCardsThatAreNotAPUs(t *testing.T) {
	for name, card := range map[string]files{
		"a card of 4 GiB":               fakegpu.Radeon.With(files{"mem_info_vram_total": fmt.Sprint(4 * gib)}),
		"an MI300X":                     fakegpu.MI300A.With(files{"device": "0x74a1", "mem_info_vram_total": fmt.Sprint(192 * gib)}),
		"a virtual one, with no clocks": fakegpu.Radeon.With(files{"mem_busy_percent": "", hwmon + "freq2_input": ""}),
	} {
		if openOneAMD(t, card).Info().Integrated {
			t.Errorf("%s is taken for an APU", name)
		}
	}
}

func TestAPUsMemoryNeedsBothPools(t *testing.T) {
	r := read(openOneAMD(t, fakegpu.StrixHalo.With(loaded).With(files{"mem_info_gtt_used": "x"})), Fast)
	testenv.Absent(t, "memory", r.value(series.Memory))
	testenv.Mentions(t, r.Notes, "system memory could not be read from mem_info_gtt_used")
	testenv.Mentions(t, r.Notes, "the memory clock is not measured on AMD 0x1586")
}

func TestSleepingCardIsNotWoken(t *testing.T) {
	card := openOneAMD(t, fakegpu.Radeon.With(files{"power/runtime_status": "suspended", "gpu_busy_percent": "9"}))
	if r := read(card, Fast); len(r.Values) != 2 || r.value(series.Memory) == nil || card.Info().InUse {
		t.Errorf("got %v of %+v, want its two pools alone", r.Values, card.Info())
	}
}

func TestAMDCardInUse(t *testing.T) {
	m := fakegpu.NewAMDMachine(t, fakegpu.Radeon, fakegpu.Radeon, fakegpu.Radeon.With(files{"gpu_busy_percent": "7"}))
	testenv.Tree(m.Root, map[string]string{
		"sys/class/drm/card0-DP-1/enabled":       "disabled\n",
		"sys/class/drm/card1-DP-2/enabled":       "enabled\n",
		"sys/class/drm/card1-DP-2/device/vendor": "0x1002\n",
		"sys/class/drm/card3/device/vendor":      "0x8086\n",
	})
	var got []bool
	for _, card := range openAMD(m.Root, 0) {
		got = append(got, card.Info().InUse)
	}
	if fmt.Sprint(got) != "[false true true]" {
		t.Errorf("in use: %v; want the one with a display and the busy one", got)
	}
}

// visibleAMD returns the AMD cards that an engine would see, on a machine with no others.
func visibleAMD(t *testing.T, m *fakegpu.AMDMachine, settings ...string) *Set {
	t.Helper()
	fakegpu.SetVisible(t, settings...)
	set := &Set{}
	set.takeVisible(m.Root, nil, openAMD(m.Root, 0))
	return set
}

func fourRadeons(t *testing.T) *fakegpu.AMDMachine {
	return fakegpu.NewAMDMachine(t, fakegpu.Radeon, fakegpu.Radeon, fakegpu.Radeon, fakegpu.Radeon)
}

// The expected cards follow the sources of ROCm's two runtimes.
func TestROCmsVariables(t *testing.T) {
	m := fourRadeons(t)
	for _, card := range []int{2, 0, 3, 1} { // ROCm's order is not the kernel's.
		m.AddAgent(card, 0)
	}
	for settings, want := range map[string]string{
		"":                                          "0 1 2 3",
		"HIP_VISIBLE_DEVICES=0":                     "2",
		"HIP_VISIBLE_DEVICES=3,1":                   "0 1",
		"HIP_VISIBLE_DEVICES=1,1,2":                 "0 3",
		"HIP_VISIBLE_DEVICES=1,9,2":                 "0",
		"HIP_VISIBLE_DEVICES=1, 2":                  "0",
		"HIP_VISIBLE_DEVICES=-1":                    "",
		"HIP_VISIBLE_DEVICES=":                      "",
		"HIP_VISIBLE_DEVICES=GPU-00000000000000a3":  "3",
		"CUDA_VISIBLE_DEVICES=2":                    "3",
		"ROCR_VISIBLE_DEVICES=2":                    "3",
		"ROCR_VISIBLE_DEVICES=1, 2":                 "0 3",
		"ROCR_VISIBLE_DEVICES=1,1,2":                "0",
		"ROCR_VISIBLE_DEVICES=":                     "",
		"ROCR_VISIBLE_DEVICES=gpu-00000000000000A1": "1",
		"ROCR_VISIBLE_DEVICES=0,GPU-0000,1":         "2",

		"ROCR_VISIBLE_DEVICES=3,2;HIP_VISIBLE_DEVICES=1":  "3",
		"ROCR_VISIBLE_DEVICES=3,2;CUDA_VISIBLE_DEVICES=0": "1",
		"ROCR_VISIBLE_DEVICES=3;HIP_VISIBLE_DEVICES=3":    "",
		"HIP_VISIBLE_DEVICES=0;CUDA_VISIBLE_DEVICES=1":    "2",
	} {
		set := visibleAMD(t, m, strings.FieldsFunc(settings, func(r rune) bool { return r == ';' })...)
		if got := indices(set); got != want {
			t.Errorf("%q chose %q, want %q", settings, got, want)
		}
		if want == "" {
			testenv.Mentions(t, set.Notes, "names no card that can be read")
		} else if set.Notes != nil || set.Named != (settings != "") {
			t.Errorf("%q gave the notes %q, and Named is %v", settings, set.Notes, set.Named)
		}
	}
}

func TestPartitionsBelongToTheirCard(t *testing.T) {
	m := fourRadeons(t)
	for card := range 2 {
		for partition := range 4 {
			m.AddAgent(card, partition)
		}
	}
	for list, want := range map[string]string{"1,3": "0", "6": "1", "3,4": "0 1"} {
		if got := indices(visibleAMD(t, m, "HIP_VISIBLE_DEVICES="+list)); got != want {
			t.Errorf("agents %s are on cards %q, want %q", list, got, want)
		}
	}
}

func TestContainerWithSomeOfTheCards(t *testing.T) {
	m := fourRadeons(t)
	for card := range 4 {
		m.AddAgent(card, 0)
	}
	testenv.Tree(m.Root, map[string]string{"dev/dri/renderD130": "", "dev/dri/renderD131": ""})

	set := visibleAMD(t, m)
	testenv.Mentions(t, set.Notes, "2 of the machine's 4 AMD cards are sampled")
	if got := indices(set); got != "2 3" {
		t.Errorf("got %q, want the two that have device files", got)
	}
	if got := indices(visibleAMD(t, m, "HIP_VISIBLE_DEVICES=1")); got != "3" {
		t.Errorf("got %q, want the second of those", got)
	}
}

// A cgroup that forbids a card makes its agent's properties unreadable.
func TestJobWithOneOfTheCards(t *testing.T) {
	// Not even root may read this file.
	const forbidden = "/proc/sys/vm/drop_caches"
	if _, err := os.ReadFile(forbidden); !os.IsPermission(err) {
		t.Skipf("needs a file that cannot be read, and %s gives: %v", forbidden, err)
	}
	m := fourRadeons(t)
	for card := range 4 {
		properties := m.AddAgent(card, 0)
		if card != 2 {
			testenv.Check(os.Remove(properties))
			testenv.Check(os.Symlink(forbidden, properties))
		}
	}
	for _, settings := range [][]string{nil, {"ROCR_VISIBLE_DEVICES=0"}} {
		if got := indices(visibleAMD(t, m, settings...)); got != "2" {
			t.Errorf("%v chose %q, want the one that is allowed", settings, got)
		}
	}
}

func TestWithoutROCmsNumbering(t *testing.T) {
	set := visibleAMD(t, fourRadeons(t), "HIP_VISIBLE_DEVICES=3")
	testenv.Mentions(t, set.Notes, "taken to be the kernel's")
	if got := indices(set); got != "3" {
		t.Errorf("of like cards, got %q", got)
	}

	unlike := fakegpu.NewAMDMachine(t, fakegpu.StrixHalo, fakegpu.Radeon)
	set = visibleAMD(t, unlike, "HIP_VISIBLE_DEVICES=0")
	testenv.Mentions(t, set.Notes, "all AMD cards are sampled")
	if got := indices(set); got != "0 1" || set.Named {
		t.Errorf("of unlike cards, got %q, and Named is %v", got, set.Named)
	}
	if got := indices(visibleAMD(t, unlike, "ROCR_VISIBLE_DEVICES=GPU-00000000000000a1")); got != "1" {
		t.Errorf("by UUID, got %q", got)
	}
}
