package sampler

import (
	"os"
	"reflect"
	"runtime"
	"sync"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/profile"
)

// tuning lists the only environment variables that are stored.
var tuning = []string{
	"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
	"OMP_PROC_BIND", "OMP_PLACES",
	"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
}

// processors takes tens of milliseconds on a large machine, and never changes.
var processors = sync.OnceValues(func() (model string, count int) {
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	count, _ = cpu.Counts(true) // It is 0 on failure.
	return model, count
})

// A hostRecord is the description of the host that was last recorded.
type hostRecord struct {
	mu   sync.Mutex
	last profile.Host
}

// updateHost records the host again, if change alters it. The fold shares what
// the old record points to, so change must replace pointers and not write through them.
func (s *Sampler) updateHost(change func(*profile.Host)) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	host := s.host.last
	change(&host)
	if !s.cfg.Outside {
		host.GOMAXPROCS = ptr(int64(runtime.GOMAXPROCS(0)))
	}
	if !reflect.DeepEqual(host, s.host.last) {
		s.host.last = host
		s.sink.Add(profile.Record{Host: &host})
	}
}

// startHost records the host at once, so that even a brief run has its limits.
// The slow lane keeps them up to date.
func (s *Sampler) startHost() {
	s.updateHost(func(host *profile.Host) {
		*host = s.hostFacts()
		s.applyFirstLimits(host)
	})
	s.spawn("reading the processors' model", func() {
		s.meter.Run(s.recordProcessors)
	})
}

func (s *Sampler) recordProcessors() {
	model, count := processors()
	if count == 0 {
		return
	}
	s.updateHost(func(host *profile.Host) {
		host.CPUModel = model
		host.CPUCount = ptr(int64(count))
	})
}

// hostFacts describes the machine, as if nothing limited the process.
func (s *Sampler) hostFacts() profile.Host {
	host := profile.Host{
		OS:            runtime.GOOS,
		Arch:          runtime.GOARCH,
		Kernel:        kernelRelease(),
		CPULimitCores: ptr(float64(runtime.NumCPU())),
	}
	if name, err := os.Hostname(); err == nil {
		host.Hostname = mask.Text(name)
	}
	if m, err := mem.VirtualMemory(); err == nil && m.Total > 0 {
		host.MemoryTotalBytes = ptr(int64(m.Total))
		host.MemoryLimitBytes = host.MemoryTotalBytes
		host.MemoryLimitSource = "machine"
	}
	if s.cfg.Bandwidth > 0 {
		host.MemoryBandwidthBytesPerS = ptr(s.cfg.Bandwidth)
	}
	if !s.cfg.Outside {
		host.GoVersion = runtime.Version()
	}
	// A process that was running before does not have scope's environment.
	if !s.cfg.Outside || s.isNew {
		host.Env = tuningVariables()
	}
	return host
}

// tuningVariables returns nil if none is set.
func tuningVariables() map[string]string {
	env := map[string]string{}
	for _, name := range tuning {
		if value, set := os.LookupEnv(name); set {
			env[name] = mask.Text(value)
		}
	}
	if len(env) == 0 {
		return nil
	}
	return env
}
