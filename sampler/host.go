package sampler

import (
	"os"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/profile"
)

// limitsEvery is how often limits are read again: a container can be resized.
const limitsEvery = 10 * time.Second

// tuning lists the only environment variables that are stored.
var tuning = []string{
	"GOMAXPROCS", "GOGC", "GOMEMLIMIT", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
	"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
}

// processors takes tens of milliseconds on a large machine, and never changes.
var processors = sync.OnceValues(func() (model string, count int) {
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		model = info[0].ModelName
	}
	count, _ = cpu.Counts(true)
	return model, count
})

// startHost records the host at once, and again when something has changed.
func (s *Sampler) startHost() {
	facts := s.hostFacts()
	var last profile.Host
	record := func() {
		host := facts
		if !s.cfg.Outside {
			host.GoVersion, host.GOMAXPROCS = runtime.Version(), ptr(int64(runtime.GOMAXPROCS(0)))
		}
		if current := s.applyLimits(&host); !current && last.OS != "" {
			return
		}
		if !reflect.DeepEqual(host, last) {
			last = host
			s.sink.Add(profile.Record{Host: &host})
		}
	}
	record()
	s.startLane(&lane{name: "reading the host's limits", every: limitsEvery, duty: 5e-4, read: func() {
		s.meter.Run(func() {
			if model, count := processors(); count > 0 {
				facts.CPUModel, facts.CPUCount = model, ptr(int64(count))
			}
			record()
		})
	}})
}

func (s *Sampler) hostFacts() profile.Host {
	host := profile.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, Kernel: kernelRelease()}
	if name, err := os.Hostname(); err == nil {
		host.Hostname = mask.Text(name)
	}
	host.CPULimitCores = ptr(float64(runtime.NumCPU()))
	if m, err := mem.VirtualMemory(); err == nil && m.Total > 0 {
		host.MemoryTotalBytes = ptr(int64(m.Total))
		host.MemoryLimitBytes, host.MemoryLimitSource = host.MemoryTotalBytes, "machine"
	}
	if s.cfg.Bandwidth > 0 {
		host.MemoryBandwidthBytesPerS = ptr(s.cfg.Bandwidth)
	}
	for _, name := range tuning {
		if value, set := os.LookupEnv(name); set && (!s.cfg.Outside || s.isNew) {
			if host.Env == nil {
				host.Env = map[string]string{}
			}
			host.Env[name] = mask.Text(value)
		}
	}
	return host
}

func ptr[T any](v T) *T { return &v }
