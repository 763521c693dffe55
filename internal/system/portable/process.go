// Package portable reads a process through gopsutil. It is the sampler's source
// on systems other than Linux, where it gives memory and CPU time only. It is
// built everywhere, so that tests on Linux cover it.
package portable

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// A Process is one process and the children that were seen of it.
type Process struct {
	root *process.Process
	// children holds each living child's CPU seconds at its last sight. It is nil
	// until the first reading, which is only a baseline.
	children map[child]float64
	// childrenCPU is what all children have used since then, in seconds.
	childrenCPU float64
}

// A child is known by its start time too, because a PID can be reused.
type child struct {
	pid     int32
	created int64
}

// Open finds process pid.
func Open(pid int) (*Process, error) {
	root, err := process.NewProcess(int32(pid))
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	return &Process{root: root}, nil
}

// AppendMemory adds the process's resident memory, with childrenRSS.
func (p *Process) AppendMemory(dst profile.Values, childrenRSS int64) profile.Values {
	m, err := p.root.MemoryInfo()
	if err != nil || m.RSS == 0 {
		return dst
	}
	dst.Add(series.RSS, int64(m.RSS)+childrenRSS)
	if childrenRSS > 0 {
		dst.Add(series.ChildrenRSS, childrenRSS)
	}
	return dst
}

// AppendCPU adds the process's CPU time.
func (p *Process) AppendCPU(dst profile.Values) profile.Values {
	if t, err := p.root.Times(); err == nil {
		dst.Add(series.CPU, int64((t.User+t.System)*1e9))
		dst.Add(series.SystemCPU, int64(t.System*1e9))
	}
	return dst
}

// AppendSlow adds the descendants' CPU time and the machine's state, and
// returns the descendants' memory. It lists every process, which is slow.
func (p *Process) AppendSlow(dst profile.Values) (_ profile.Values, childrenRSS int64) {
	if all, err := process.Processes(); err == nil {
		childrenRSS = p.visitChildren(all)
		dst.Add(series.ChildrenCPU, int64(p.childrenCPU*1e9))
		dst.Add(series.Processes, int64(1+len(p.children)))
	}
	if m, err := mem.VirtualMemory(); err == nil {
		dst.Add(series.Available, int64(m.Available))
	}
	if avg, err := loadAverage(); err == nil && avg.Load1 > 0 {
		dst = append(dst, profile.Value{Name: series.Load1, V: avg.Load1})
	}
	return dst, childrenRSS
}

// visitChildren adds up the descendants' CPU time, and returns their memory.
func (p *Process) visitChildren(all []*process.Process) (rss int64) {
	seen := map[child]float64{}
	for id, proc := range p.descendants(all) {
		before := p.children[id]
		now := before
		if t, err := proc.Times(); err == nil {
			now = t.User + t.System
		}
		seen[id] = now
		if p.children != nil {
			p.childrenCPU += max(now-before, 0)
		}
		if m, err := proc.MemoryInfo(); err == nil {
			rss += int64(m.RSS)
		}
	}
	p.children = seen
	return rss
}

// descendants picks the root's descendants from all of the machine's processes.
func (p *Process) descendants(all []*process.Process) map[child]*process.Process {
	byParent := map[int32][]*process.Process{}
	for _, proc := range all {
		if parent, err := proc.Ppid(); err == nil {
			byParent[parent] = append(byParent[parent], proc)
		}
	}
	rootCreated, _ := p.root.CreateTime()
	found := map[child]*process.Process{}
	for queue := byParent[p.root.Pid]; len(queue) > 0; queue = queue[1:] {
		proc := queue[0]
		created, _ := proc.CreateTime()
		id := child{proc.Pid, created}
		// Windows keeps a dead parent's PID, which the root may have reused. A
		// process that is older than the root cannot be its child.
		isStranger := created < rootCreated || proc.Pid == p.root.Pid
		if isStranger || found[id] != nil {
			continue
		}
		found[id] = proc
		queue = append(queue, byParent[proc.Pid]...)
	}
	return found
}

func loadAverage() (*load.AvgStat, error) {
	if runtime.GOOS == "windows" {
		// There, gopsutil would start a goroutine that never ends.
		return nil, errors.ErrUnsupported
	}
	return load.Avg()
}
