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

// This file is the whole sampler's source on systems other than Linux.

// processReader reads through gopsutil. Each lane has its own handle, since
// one is not safe for concurrent use.
type processReader struct {
	process     *portable.Process // nil if it could not be opened
	childrenRSS atomic.Int64      // at the slow lane's last read
}

func newProcessReader(s *Sampler) *processReader {
	s.note("on " + runtime.GOOS + " memory peaks are sampled, and faults, threads, limits, pressure, disks, network and the list of processes are not measured")
	process, err := portable.Open(s.pid)
	if err != nil {
		s.note("memory and CPU time are not measured: " + err.Error())
	}
	return &processReader{process: process}
}

func (p *processReader) close() {}

func (p *processReader) appendCounters(dst profile.Values) profile.Values {
	if p.process == nil {
		return dst
	}
	return p.process.AppendCPU(dst)
}

func (p *processReader) appendMemory(dst profile.Values, _ occasion) (_ profile.Values, anon int64) {
	if p.process == nil {
		return dst, unknownAnon
	}
	return p.process.AppendMemory(dst, p.childrenRSS.Load()), unknownAnon
}

func (s *Sampler) startSlowLanes() (firstReads []<-chan struct{}) {
	process, err := portable.Open(s.pid)
	if err != nil {
		return nil // newProcessReader has said why.
	}
	read := func() {
		from := time.Now()
		values, childrenRSS := process.AppendSlow(nil)
		s.process.childrenRSS.Store(childrenRSS)
		s.sink.Sample("", from, values)
		s.updateHost(func(*profile.Host) {}) // GOMAXPROCS may have changed.
	}
	budget := s.slowLaneBudget()
	// Here a read lists every process, and there are no other lanes to leave room for.
	budget.share *= 2
	first := s.startLane(&lane{name: "the sampler's slow lane", read: read, every: period(s.cfg.SlowHz), budget: budget, last: true})
	return []<-chan struct{}{first}
}

func (s *Sampler) applyFirstLimits(*profile.Host) {}

var zeroCounters profile.Values

func kernelRelease() string {
	release, _ := host.KernelVersion() // On failure it is empty, and so absent.
	return release
}

func paceByKernel(time.Duration, <-chan struct{}, func() bool) bool { return false }
