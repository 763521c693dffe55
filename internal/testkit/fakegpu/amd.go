package fakegpu

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// Files are an AMD card's files under /sys, by their path in its directory.
type Files map[string]string

// Which files each model has follows the amdgpu driver of Linux 6.12.
var (
	// Radeon is a card with 24 GiB of its own.
	Radeon = Files{
		"device":              "0x744c",
		"mem_info_vram_total": "25769803776", "mem_info_vram_used": "0",
		"mem_info_gtt_total": "68719476736", "mem_info_gtt_used": "0",
		"gpu_busy_percent": "0", "mem_busy_percent": "0",
		Hwmon + "power1_average": "20000000", Hwmon + "power1_cap": "327000000",
		Hwmon + "temp1_input": "45000", Hwmon + "temp2_input": "55000",
		Hwmon + "freq1_input": "2000000000", Hwmon + "freq2_input": "1249000000",
	}
	// StrixHalo is an APU with 2 GiB set aside as VRAM, and up to 110 GiB of GTT.
	StrixHalo = Files{
		"device":              "0x1586",
		"mem_info_vram_total": "2147483648", "mem_info_vram_used": "0",
		"mem_info_gtt_total": "118111600640", "mem_info_gtt_used": "0",
		"gpu_busy_percent":     "0",
		Hwmon + "power1_input": "20000000", Hwmon + "in1_label": "vddnb",
		Hwmon + "temp1_input": "45000", Hwmon + "freq1_input": "2000000000",
	}
	// MI300A is an APU with no VRAM, and no temperature sensor at its edge.
	MI300A = Files{
		"device":              "0x74a0",
		"mem_info_vram_total": "0", "mem_info_vram_used": "0",
		"mem_info_gtt_total": "137438953472", "mem_info_gtt_used": "0",
		"gpu_busy_percent": "0", "mem_busy_percent": "0",
		Hwmon + "power1_input": "120000000", Hwmon + "power1_cap": "550000000",
		Hwmon + "temp2_input": "55000", Hwmon + "temp3_input": "40000",
		Hwmon + "freq1_input": "2000000000", Hwmon + "freq2_input": "1300000000",
	}
)

// Hwmon is the directory of a card's sensors.
const Hwmon = "hwmon/hwmon2/"

// With returns a copy of f with some changes. An empty value removes the file.
func (f Files) With(changes Files) Files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, content string) bool { return content == "" })
	return changed
}

// An AMDMachine is a tree of files that stands for the root of a machine with AMD cards.
type AMDMachine struct {
	Root  string
	nodes int
}

// NewAMDMachine lays out the cards. Card i is on PCI bus 0x10+i, has the serial
// number 0xa0+i, and the device file renderD128+i. ROCm has no agents until
// [AMDMachine.AddAgent] is called.
func NewAMDMachine(t testing.TB, cards ...Files) *AMDMachine {
	t.Helper()
	testenv.Linux(t)
	m := &AMDMachine{Root: t.TempDir()}
	for i, files := range cards {
		m.Set(i, files.With(Files{
			"vendor":                                "0x1002",
			"unique_id":                             fmt.Sprintf("%016x", 0xa0+i),
			fmt.Sprintf("drm/renderD%d/dev", 128+i): "226:128",
		}))
		link := filepath.Join(m.Root, fmt.Sprintf("sys/class/drm/card%d/device", i))
		testenv.Check(os.MkdirAll(filepath.Dir(link), 0o755))
		testenv.Check(os.Symlink(m.dir(i), link))
	}
	return m
}

func (m *AMDMachine) dir(card int) string {
	return filepath.Join(m.Root, fmt.Sprintf("sys/devices/pci0000:00/0000:%02x:00.0", 0x10+card))
}

// Set writes some of a card's files.
func (m *AMDMachine) Set(card int, files Files) { testenv.Tree(m.dir(card), files) }

// AddAgent gives ROCm its next agent, which is one partition of a card. A whole
// card is its partition 0. It returns the path of the agent's properties.
func (m *AMDMachine) AddAgent(card, partition int) string {
	nodes := filepath.Join(m.Root, "sys/class/kfd/kfd/topology/nodes")
	m.nodes++
	renderMinor := 128 + card
	if partition > 0 {
		renderMinor = 160 + m.nodes // A further partition has a device file of its own.
	}
	name := fmt.Sprintf("%d/properties", m.nodes)
	testenv.Tree(nodes, map[string]string{
		"0/properties": "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n",
		name: fmt.Sprintf("cpu_cores_count 0\nsimd_count 304\nlocation_id %d\ndomain 0\ndrm_render_minor %d\nunique_id %d\n",
			(0x10+card)<<8|partition, renderMinor, 0xa0+card),
	})
	return filepath.Join(nodes, name)
}
