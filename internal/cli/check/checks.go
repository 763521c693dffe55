package check

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// noteOn returns the run's first note that mentions topic, or "".
func noteOn(run *profile.Run, topic string) string {
	for _, note := range run.Notes {
		if strings.Contains(note, topic) {
			return note
		}
	}
	return ""
}

func hostChecks(run *profile.Run) []check {
	total := &run.Total
	linux := run.Host.OS == "linux"
	hasProc := linux && total.Memory.RSSPeakBytes != nil
	cores := text.Or(run.Host.CPULimitCores, text.Cores)
	memory := text.Or(run.Host.MemoryLimitBytes, text.Bytes)
	return []check{{
		name:  "/proc",
		ok:    hasProc,
		found: "memory, CPU time and faults",
		needs: "needs Linux with /proc mounted; elsewhere memory and CPU time are still sampled",
	}, {
		name:  "exact peaks",
		ok:    hasProc && noteOn(run, "high-water") == "",
		found: "the kernel keeps a high-water mark",
		needs: "needs a Linux kernel with VmHWM, which gVisor lacks",
	}, {
		name:  "per-thread CPU",
		ok:    total.CPU.WaitingCores != nil,
		found: "running and waiting for a core",
		needs: "needs a kernel with CONFIG_SCHED_INFO",
	}, {
		name:  "cgroup",
		ok:    linux && noteOn(run, "limits and throttling are not measured") == "",
		found: fmt.Sprintf("%s cores and %s may be used", cores, memory),
		needs: "needs /sys/fs/cgroup mounted",
	}, {
		name:  "pressure",
		ok:    total.Pressure.CPUShare != nil,
		found: "stalls on CPU, memory and I/O",
		needs: "needs Linux 4.20 with CONFIG_PSI; some need psi=1 at boot",
	}, {
		name:  "page cache",
		ok:    run.Model != nil && run.Model.CachedShare != nil,
		found: "for model files that you own or may write",
		needs: "needs Linux's mincore",
	}, {
		name:  "CPU energy",
		ok:    total.CPU.EnergyJ != nil,
		found: "from RAPL",
		needs: "needs RAPL, which most virtual machines lack, and root",
	}}
}

func gpuChecks(run *profile.Run) []check {
	var cards []string
	for _, d := range run.Devices {
		cards = append(cards, fmt.Sprintf("%s (%s)", d.Name, d.Backend))
	}
	hasNVML := slices.ContainsFunc(run.Devices, func(d profile.Device) bool { return d.Backend == "nvml" })
	anyCard := func(has func(profile.GPU) bool) bool { return slices.ContainsFunc(run.Total.GPUs, has) }
	const noCards = "no GPU figures: "
	return []check{{
		name:  "GPU back end",
		ok:    len(cards) > 0,
		found: text.List(cards),
		needs: "needs NVIDIA's driver or amdgpu; " + strings.TrimPrefix(noteOn(run, noCards), noCards),
	}, {
		name:  "GPU energy",
		ok:    anyCard(func(c profile.GPU) bool { return c.EnergyJ != nil }),
		found: "from the card's counter or its power gauge",
		needs: "needs a card that reports power",
	}, {
		name:  "per-process GPU memory",
		ok:    hasNVML && anyCard(func(c profile.GPU) bool { return c.OtherProcessesPeak != nil }),
		found: "the driver lists processes",
		needs: "needs NVML (a cgo build); in a container, it may also need --pid=host",
	}, {
		name:  "NVLink",
		ok:    anyCard(func(c profile.GPU) bool { return c.NVLinkSentBytes != nil }),
		found: "traffic counters",
		needs: "needs NVML and linked cards",
	}}
}

func toolChecks() []check {
	perf, perfErr := exec.LookPath("perf")
	nsys, nsysErr := exec.LookPath("nsys")
	const needsEvents = "needs kernel.perf_event_paranoid at 2 or less"
	return []check{{
		name:  "hardware counters",
		ok:    canCountCycles(),
		found: "perf can count cycles",
		needs: needsEvents + ", and a machine that exposes its counters",
	}, {
		name:  "perf",
		ok:    perfErr == nil && canCountTime(),
		found: perf + ", for --hotspots",
		needs: "needs perf on PATH; " + needsEvents,
	}, {
		name:  "nsys",
		ok:    nsysErr == nil,
		found: nsys + ", for a kernel-level trace",
		needs: "needs NVIDIA Nsight Systems on PATH",
	}}
}

// quietCheck passes if other work, a hypervisor's other guests included, took under
// a tenth of the cores. A small machine is allowed 0.2 cores for its housekeeping.
func quietCheck(run *profile.Run) check {
	const name = "quiet machine"
	cpu := &run.Total.CPU
	if cpu.OtherCores == nil || run.Host.CPUCount == nil {
		return check{name: name, needs: "other processes' CPU time cannot be read here"}
	}
	cores := *run.Host.CPUCount
	busy := *cpu.OtherCores
	if cpu.StolenCores != nil {
		busy += *cpu.StolenCores
	}
	found := fmt.Sprintf("other work took %s of %d cores", text.Cores(busy), cores)
	return check{
		name:  name,
		ok:    busy < max(0.1*float64(cores), 0.2),
		found: found,
		needs: found + "; stop it before comparing runs",
	}
}
