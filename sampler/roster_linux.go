package sampler

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// maxListed is the most processes that a run lists one by one.
	maxListed = 128
	// inspectionsPerWalk bounds the processes whose dearer files one walk reads.
	inspectionsPerWalk = 32
	// maxProcessName is above the kernel's own limit.
	maxProcessName = 64
	// The list is recorded at most once in listSoonest. If only CPU times have
	// moved, it is recorded once in listLatest.
	listSoonest = time.Second
	listLatest  = 10 * time.Second
)

// A child that has gone is not listed if it stayed under all three of these. A
// launcher's shell scripts start dozens of such, and they are barely glimpsed.
const (
	briefLife   = 250 * time.Millisecond
	briefCPU    = 50 * time.Millisecond
	briefMemory = 16 << 20
)

// A roster keeps the figures of each process by itself, for processes[] in run.json.
type roster struct {
	reader  procfs.Reader
	entries []*entry // oldest first, with those that have gone
	living  map[*procfs.Member]*entry
	// truncated says that some processes were left out of the list.
	truncated bool
	// inspectFrom is where the next walk's inspections start, so that each process gets its turn.
	inspectFrom int

	recorded   []profile.Process
	recordedAt time.Time
}

// An entry is one process of the roster.
type entry struct {
	pid    int
	member *procfs.Member // nil once it has gone
	name   string
	rank   *int64
	// These are the first and the last walk that saw it.
	firstSeen, lastSeen time.Time

	// The fast lane raises these two as well. cpu is since the process was started.
	peak, cpu atomic.Int64
	baseCPU   int64
	hugetlb   int64

	// program is what the process was running when its rank was read.
	program program
	// faults is its count when its status was read. Memory cannot grow without a fault.
	faults int64
	// baseMark is the high-water mark that it had before the run, or unreadMark.
	baseMark int64
}

// A program changes when a process calls exec, which gives it a new environment.
type program struct {
	name   string
	forked bool
}

const unreadMark = -1

// update takes the members of the last walk, and returns their entries.
func (r *roster) update(members []*procfs.Member) []*entry {
	now := time.Now()
	living := make(map[*procfs.Member]*entry, len(members))
	var current []*entry
	for _, m := range members {
		if !m.Seen() {
			continue
		}
		e := r.living[m]
		if e == nil {
			e = newEntry(m)
			e.firstSeen = now
			r.entries = append(r.entries, e)
		}
		e.name = m.Name
		e.lastSeen = now
		raise(&e.peak, m.RSS)
		raise(&e.cpu, m.CPU())
		living[m] = e
		current = append(current, e)
	}
	for m, e := range r.living {
		if living[m] == nil {
			e.member = nil
		}
	}
	r.living = living
	r.inspect(current)
	r.forgetBrief()
	r.forgetLeast()
	return current
}

func newEntry(m *procfs.Member) *entry {
	e := &entry{pid: m.PID, member: m, baseCPU: m.BaseCPU, faults: -1}
	if m.Preexisting {
		e.baseMark = unreadMark
	}
	return e
}

// inspect reads the rank and the high-water mark of the processes in which those may have changed.
func (r *roster) inspect(current []*entry) {
	quota := inspectionsPerWalk
	first := r.inspectFrom
	for i := range current {
		position := (first + i) % len(current)
		e := current[position]
		m := e.member
		if m.RSS == 0 {
			e.hugetlb = 0
			continue // It has exited, or is showing its parent's memory.
		}
		running := program{m.Name, m.Forked}
		if running == e.program && m.Faults() == e.faults && e.hugetlb == 0 {
			continue
		}
		if quota == 0 {
			r.inspectFrom = position
			return
		}
		quota--
		if running != e.program {
			r.readRank(e, running)
		}
		r.readStatus(e)
	}
}

func (r *roster) readRank(e *entry, running program) {
	environ, err := r.reader.Read(procfs.At(e.member.File("environ")))
	if procfs.IsShortage(err) || (err == nil && len(environ) == 0) {
		return // The next walk tries again. The file is empty in the middle of exec.
	}
	e.program = running
	// A process that retitles itself overwrites this file, so a rank once read is kept.
	if rank, ok := procfs.ParseRank(environ); ok {
		e.rank = ptr(int64(rank))
	}
}

func (r *roster) readStatus(e *entry) {
	status, ok := procfs.ParseStatus(r.reader.Bytes(procfs.At(e.member.File("status"))))
	if !ok {
		return
	}
	e.faults = e.member.Faults()
	e.hugetlb = max(status.Hugetlb, 0)
	if e.baseMark == unreadMark {
		e.baseMark = status.HighWater
	}
	// Only a mark that rose during the run is a peak of the run.
	if status.HighWater > e.baseMark {
		raise(&e.peak, status.HighWater)
	}
}

func (r *roster) forgetBrief() {
	if len(r.entries) == 0 {
		return
	}
	main := r.entries[0]
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool {
		isBrief := e.lastSeen.Sub(e.firstSeen) < briefLife && e.cpu.Load() < int64(briefCPU) && e.peak.Load() < briefMemory
		return isBrief && e.member == nil && e != main
	})
}

// forgetLeast keeps the roster bounded while processes come and go.
func (r *roster) forgetLeast() {
	if len(r.entries) <= len(r.living)+maxListed {
		return
	}
	listed := r.mostNotable()
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool { return e.member == nil && !listed[e] })
}

// mostNotable picks the entries to list: the main process, and then those that
// came nearest to the most memory or the most CPU time that any used.
func (r *roster) mostNotable() map[*entry]bool {
	// The fast lane goes on raising the figures, so they are read once, before the sort.
	type candidate struct {
		*entry
		memory, used float64
	}
	candidates := make([]candidate, len(r.entries))
	mostMemory := 1.0
	mostUsed := 1.0
	for i, e := range r.entries {
		candidates[i] = candidate{e, float64(e.peak.Load()), float64(e.cpu.Load() - e.baseCPU)}
		mostMemory = max(mostMemory, candidates[i].memory)
		mostUsed = max(mostUsed, candidates[i].used)
	}
	if len(candidates) > maxListed {
		r.truncated = true
		weight := func(c candidate) float64 { return max(c.memory/mostMemory, c.used/mostUsed) }
		slices.SortStableFunc(candidates[1:], func(a, b candidate) int { return cmp.Compare(weight(b), weight(a)) })
		candidates = candidates[:maxListed]
	}
	picked := make(map[*entry]bool, len(candidates))
	for _, c := range candidates {
		picked[c.entry] = true
	}
	return picked
}

func (r *roster) list() []profile.Process {
	listed := r.mostNotable()
	var list []profile.Process
	for _, e := range r.entries {
		if !listed[e] {
			continue
		}
		p := profile.Process{
			PID:  e.pid,
			Name: text.Clip(e.name, maxProcessName),
			Rank: e.rank,
			CPUS: ptr(float64(e.cpu.Load()-e.baseCPU) / 1e9),
		}
		if peak := e.peak.Load(); peak > 0 {
			p.RSSPeakBytes = &peak
		}
		list = append(list, p)
	}
	return list
}

// record writes the list to the recording, if it is due or this is the last walk.
func (r *roster) record(s *Sampler, isLast bool) {
	age := time.Since(r.recordedAt)
	if len(r.entries) == 0 || (age < listSoonest && !isLast) {
		return
	}
	list := r.list()
	if age < listLatest && !isLast && slices.EqualFunc(list, r.recorded, muchAlike) {
		return
	}
	r.recorded = list
	r.recordedAt = time.Now()
	s.sink.Add(profile.Record{Processes: list})
	if r.truncated {
		s.note(fmt.Sprintf("processes lists only the %d that used the most memory or CPU time; the totals count them all", maxListed))
	}
}

// muchAlike reports whether a process has not changed enough to be recorded early.
func muchAlike(now, before profile.Process) bool {
	peak := func(p profile.Process) float64 { return float64(*cmp.Or(p.RSSPeakBytes, new(int64))) }
	sameRank := (now.Rank == nil) == (before.Rank == nil)
	return now.PID == before.PID && now.Name == before.Name && sameRank && peak(now) <= 1.02*peak(before)
}
