//go:build !linux

package sampler

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/host"

	"github.com/scope/scope/internal/system/portable"
	"github.com/scope/scope/profile"
)

// processReader reads through gopsutil. Each lane has its own handle, since
// one is not safe for concurrent use.
type processReader struct {
	process     *portable.Process
	childrenRSS atomic.Int64
}

func newProcessReader(s *Sampler) *processReader {
	s.note("on " + runtime.GOOS + " memory peaks are sampled, and faults, threads, limits, pressure, disks and network are not measured")
	process, err := portable.Open(s.pid)
	if err != nil {
		s.note("memory and CPU time are not measured: " + err.Error())
	}
	return &processReader{process: process}
}

func (p *processReader) close()                {}
func (p *processReader) childrenChanged() bool { return false }

func (p *processReader) appendCPU(dst profile.Values) profile.Values {
	if p.process == nil {
		return dst
	}
	return p.process.AppendCPU(dst)
}

func (p *processReader) appendMemory(dst profile.Values, _ bool) (_ profile.Values, anon int64) {
	if p.process == nil {
		return dst, -1
	}
	return p.process.AppendMemory(dst, p.childrenRSS.Load()), -1
}

func (s *Sampler) startSlow() <-chan struct{} {
	process, err := portable.Open(s.pid)
	return s.startLane(&lane{name: "the sampler's slow lane", every: period(s.cfg.SlowHz), duty: 0.01, last: true, read: func() {
		if err != nil {
			return
		}
		from := time.Now()
		values, childrenRSS := process.AppendSlow(nil)
		s.process.childrenRSS.Store(childrenRSS)
		s.sink.Sample("", from, values)
	}})
}

func (s *Sampler) applyLimits(*profile.Host) bool { return true }

var zeroCounters profile.Values

func kernelRelease() string {
	release, _ := host.KernelVersion() // empty on failure, and so absent
	return release
}

func paceByKernel(time.Duration, <-chan struct{}, func() bool) bool { return false }
