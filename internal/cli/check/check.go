// Package check finds out what can be measured on this machine, by taking a
// brief profile and seeing what it holds.
package check

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// An Item is one thing that can be measured, or cannot.
type Item struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Detail is what was found or, if not OK, what it would take.
	Detail string `json:"detail"`
}

// Run makes the checks, which takes a little over a second.
func Run() ([]Item, error) {
	dir, err := os.MkdirTemp("", "scope-check-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cfg := session.NewConfig(dir)
	cfg.Quiet, cfg.Sampler.GPUs = true, []string{"all"}
	cfg.Model = filepath.Join(dir, "file")
	if err := os.WriteFile(cfg.Model, []byte("to look for in the page cache"), 0o600); err != nil {
		return nil, err
	}
	s := session.Start(cfg)
	time.Sleep(1100 * time.Millisecond) // a card's energy counter needs a second
	if err := s.Stop(); err != nil {
		return nil, err
	}
	run := s.Report()
	return slices.Concat(host(run), gpus(run), tools(), []Item{quiet(run)}), nil
}

func item(name string, ok bool, found, needs string) Item {
	if !ok {
		found = needs
	}
	return Item{name, ok, found}
}

func noteOn(run *profile.Run, topic string) string {
	for _, note := range run.Notes {
		if strings.Contains(note, topic) {
			return note
		}
	}
	return ""
}

func host(run *profile.Run) []Item {
	g, h := run.Total, run.Host
	limits := fmt.Sprintf("%s cores and %s may be used", text.Or(h.CPULimitCores, text.Cores), text.Or(h.MemoryLimitBytes, text.Bytes))
	linux := h.OS == "linux"
	return []Item{
		item("/proc", linux && g.Memory.RSSPeakBytes != nil, "memory, CPU time and faults", "needs Linux with /proc mounted; elsewhere memory and CPU time are still sampled"),
		item("exact peaks", linux && noteOn(run, "high-water") == "" && g.Memory.RSSPeakBytes != nil, "the kernel keeps a high-water mark", "needs a Linux kernel with VmHWM, which gVisor lacks"),
		item("per-thread CPU", g.CPU.WaitingCores != nil, "running and waiting for a core", "needs a kernel with CONFIG_SCHED_INFO"),
		item("cgroup", linux && noteOn(run, "no cgroup") == "", limits, "needs /sys/fs/cgroup mounted"),
		item("pressure", g.Pressure.CPUShare != nil, "stalls on CPU, memory and I/O", "needs Linux 4.20 with CONFIG_PSI; some need psi=1 at boot"),
		item("page cache", run.Model != nil && run.Model.CachedShare != nil, "for model files that you own or may write", "needs Linux's mincore"),
		item("CPU energy", g.CPU.EnergyJ != nil, "from RAPL", "needs RAPL, which most virtual machines lack, and root"),
	}
}

func gpus(run *profile.Run) []Item {
	var cards []string
	nvml := false
	for _, d := range run.Devices {
		cards, nvml = append(cards, fmt.Sprintf("%s (%s)", d.Name, d.Backend)), nvml || d.Backend == "nvml"
	}
	some := func(has func(profile.GPU) bool) bool { return slices.ContainsFunc(run.Total.GPUs, has) }
	return []Item{
		item("GPU back end", len(cards) > 0, text.List(cards), "needs NVIDIA's driver or amdgpu; "+strings.TrimPrefix(noteOn(run, "no GPU figures"), "no GPU figures: ")),
		item("GPU energy", some(func(c profile.GPU) bool { return c.EnergyJ != nil }), "from the card's counter or its power gauge", "needs a card that reports power"),
		item("per-process GPU memory", nvml && some(func(c profile.GPU) bool { return c.OtherProcessesPeak != nil }), "the driver lists processes",
			"needs NVML (a cgo build); in a container, it may also need --pid=host"),
		item("NVLink", some(func(c profile.GPU) bool { return c.NVLinkSentBytes != nil }), "traffic counters", "needs NVML and linked cards"),
	}
}

func tools() []Item {
	perf, perfErr := exec.LookPath("perf")
	nsys, nsysErr := exec.LookPath("nsys")
	const needsEvents = "needs kernel.perf_event_paranoid at 2 or less"
	return []Item{
		item("hardware counters", canCount(true), "perf can count cycles", needsEvents+", and a machine that exposes its counters"),
		item("perf", perfErr == nil && canCount(false), perf+", for --hotspots", "needs perf on PATH; "+needsEvents),
		item("nsys", nsysErr == nil, nsys+", for a kernel-level trace", "needs NVIDIA Nsight Systems on PATH"),
	}
}

func quiet(run *profile.Run) Item {
	others, cores := run.Total.CPU.OtherCores, run.Host.CPUCount
	if others == nil || cores == nil {
		return Item{"quiet machine", false, "other processes' CPU time cannot be read here"}
	}
	busy := *others + *cmp.Or(run.Total.CPU.StolenCores, new(float64))
	found := fmt.Sprintf("other work took %s of %d cores", text.Cores(busy), *cores)
	return item("quiet machine", busy < max(0.1*float64(*cores), 0.2), found, found+"; stop it before comparing runs")
}
