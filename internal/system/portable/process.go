// Package portable reads a process through gopsutil. It is the sampler's
// source off Linux, and is built everywhere so that Linux tests cover it.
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
	root     *process.Process
	children map[child]float64 // CPU seconds at the last sight
	cpu      float64           // theirs since the first reading
	read     bool
}

// A PID alone may be reused.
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
	if m, err := p.root.MemoryInfo(); err == nil && m.RSS > 0 {
		dst.Add(series.RSS, int64(m.RSS)+childrenRSS)
		if childrenRSS > 0 {
			dst.Add(series.ChildrenRSS, childrenRSS)
		}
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
		dst.Add(series.ChildrenCPU, int64(p.cpu*1e9))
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

func (p *Process) visitChildren(all []*process.Process) (rss int64) {
	byParent := map[int32][]*process.Process{}
	for _, proc := range all {
		if parent, err := proc.Ppid(); err == nil {
			byParent[parent] = append(byParent[parent], proc)
		}
	}
	born, _ := p.root.CreateTime()
	seen := map[child]float64{}
	for queue := byParent[p.root.Pid]; len(queue) > 0; queue = queue[1:] {
		proc := queue[0]
		created, _ := proc.CreateTime()
		id := child{proc.Pid, created}
		// Windows keeps a dead parent's PID, which ours may have reused.
		if _, twice := seen[id]; twice || created < born || proc.Pid == p.root.Pid {
			continue
		}
		seen[id] = p.children[id]
		if t, err := proc.Times(); err == nil {
			seen[id] = t.User + t.System
		}
		if p.read {
			p.cpu += max(seen[id]-p.children[id], 0)
		}
		if m, err := proc.MemoryInfo(); err == nil {
			rss += int64(m.RSS)
		}
		queue = append(queue, byParent[proc.Pid]...)
	}
	p.children, p.read = seen, true
	return rss
}

func loadAverage() (*load.AvgStat, error) {
	if runtime.GOOS == "windows" { // gopsutil would start a goroutine that never ends
		return nil, errors.ErrUnsupported
	}
	return load.Avg()
}
