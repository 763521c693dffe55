package sampler

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

const (
	// limitsEvery is how often limits are read again, since a container can be resized.
	limitsEvery = 10 * time.Second
	// For this long after a start or a move they are read at every walk. A
	// launcher often sets them just then.
	settlingTime = 2 * time.Second
)

// cgroupReader reads the cgroups of the main process, and follows it when it is moved.
type cgroupReader struct {
	s      *Sampler
	reader procfs.Reader
	// membership is /proc/PID/cgroup, and joined is what that last held.
	membership *procfs.File
	joined     string

	chains   cgroup.Chains
	limits   cgroup.Limits
	counters cgroup.Counters
	pressure []*pressureFile

	settledAt, limitsAt time.Time
	// launchedAt is when a launcher should have set the first limits.
	launchedAt time.Time
}

// A pressureFile gives the time in which tasks were stalled for one resource.
type pressureFile struct {
	resource, series string
	file             *procfs.File // nil if the kernel has none
	stalled          procfs.Counter[string]
}

// openCgroups also returns notes on what cannot be measured.
func openCgroups(s *Sampler) (c *cgroupReader, notes []string) {
	c = &cgroupReader{
		s:          s,
		membership: procfs.Hold(filepath.Join(s.procDir(), "cgroup")),
		pressure: []*pressureFile{
			{resource: "cpu", series: series.CPUPressure},
			{resource: "memory", series: series.MemoryPressure},
			{resource: "io", series: series.IOPressure},
		},
	}
	c.joined = string(c.reader.Bytes(c.membership))
	if s.isNew {
		c.settledAt = time.Now().Add(settlingTime)
		c.launchedAt = c.settledAt
	}
	chains := cgroup.Locate(s.cfg.Root, s.pid)
	if len(chains.Memory.Dirs) == 0 && len(chains.CPU.Dirs) == 0 {
		notes = append(notes, "a container's limits and throttling are not measured: "+s.reason(errors.New("no cgroup is visible")))
	}
	if err := c.enter(chains, chains.Limits()); err != nil {
		notes = append(notes, "pressure is not measured: "+err.Error())
	}
	return c, notes
}

// enter begins to read other cgroups. Its error says why some pressure cannot be read.
func (c *cgroupReader) enter(chains cgroup.Chains, limits cgroup.Limits) (pressureErr error) {
	c.chains = chains
	c.limits = limits
	c.limitsAt = time.Now()
	c.counters.Open(chains, limits)
	for _, p := range c.pressure {
		p.file.Close()
		file, err := c.openPressure(p.resource)
		p.file = file
		if err != nil {
			pressureErr = err
		}
	}
	return pressureErr
}

// openPressure prefers the cgroup's own figures, which leave its neighbours out.
func (c *cgroupReader) openPressure(resource string) (*procfs.File, error) {
	var paths []string
	if dirs := c.chains.Unified.Dirs; len(dirs) > 0 {
		paths = append(paths, filepath.Join(dirs[0], resource+".pressure"))
	}
	paths = append(paths, filepath.Join(c.s.cfg.Root, "proc/pressure", resource))

	why := errors.New("this kernel has no PSI, or was booted without psi=1")
	for _, path := range paths {
		file := procfs.Hold(path)
		data, err := c.reader.Read(file)
		// After a shortage the file may well open at the next read.
		if _, ok := procfs.ParsePressure(data); ok || procfs.IsShortage(err) {
			return file, nil
		}
		file.Close()
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errors.ErrUnsupported) {
			why = err
		}
	}
	return nil, why
}

func (c *cgroupReader) close() {
	c.membership.Close()
	c.counters.Close()
	for _, p := range c.pressure {
		p.file.Close()
	}
}

// refresh notices a move to other cgroups, or new limits.
func (c *cgroupReader) refresh() {
	now := time.Now()
	joined := string(c.reader.Bytes(c.membership))
	moved := joined != c.joined && joined != ""
	if !moved && !now.Before(c.settledAt) && now.Sub(c.limitsAt) < limitsEvery {
		return
	}
	shortages := procfs.Shortages()
	chains := c.chains
	if moved {
		chains = cgroup.Locate(c.s.cfg.Root, c.s.pid)
	}
	limits := chains.Limits()
	// A process that has exited seems to be in the top cgroup, and a file that
	// could not be opened seems to set no limit.
	if !c.s.running() || procfs.Shortages() != shortages {
		return
	}
	c.limitsAt = now
	if moved {
		c.joined = joined
		c.settledAt = now.Add(settlingTime)
	}
	resized := limits.CPUCores != c.limits.CPUCores || limits.MemoryBytes != c.limits.MemoryBytes || limits.HighBytes != c.limits.HighBytes
	if resized && now.After(c.launchedAt) {
		c.s.note("the cgroup's limits on CPU time or memory changed during the run; the report gives the last ones, which earlier phases may not have had")
	}
	if moved || !reflect.DeepEqual(limits, c.limits) {
		if err := c.enter(chains, limits); err != nil {
			c.s.note("pressure is not measured: " + err.Error())
		}
	}
}

// append adds the cgroups' readings. vmstat returns /proc/vmstat.
func (c *cgroupReader) append(dst profile.Values, vmstat func() []byte) profile.Values {
	c.refresh()
	dst = c.counters.Append(dst, vmstat)
	for _, p := range c.pressure {
		if ns, ok := procfs.ParsePressure(c.reader.Bytes(p.file)); ok {
			p.stalled.Add(p.file.Path(), ns)
		}
		if total, ok := p.stalled.Total(); ok {
			dst.Add(p.series, total)
		}
	}
	return dst
}
