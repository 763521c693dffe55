package sampler

import (
	"fmt"
	"slices"
	"time"

	"github.com/scope/scope/gpu"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// gpuWait is how long Start waits for cards to open and give a baseline. A
// driver that is not kept loaded takes longer, and then joins late.
const gpuWait = time.Second

// energyHz caps how often a card's energy counter is read, though phase edges
// can double it. Read more often, the counter comes out low and slows the card.
const energyHz = 2

// laneNames are for the note that is given when a lane hangs.
var laneNames = map[gpu.Lane]string{
	gpu.Fast:   "gauges",
	gpu.Slow:   "processes",
	gpu.Energy: "energy",
	gpu.Bus:    "PCIe traffic",
}

// startGPUs opens the cards in the background. The channel is closed when
// each has been read once.
func (s *Sampler) startGPUs() <-chan struct{} {
	s.opening.Store(true)
	// Opening can hang, so Stop does not wait for this goroutine.
	return guard.Go("opening the GPUs", s.note, func() {
		set := s.openGPUs()
		firstReadings := s.startGPULanes(set)
		guard.Wait(gpuWait, firstReadings...)
	})
}

func (s *Sampler) openGPUs() *gpu.Set {
	set, err := gpu.Open(gpu.Options{Choose: s.cfg.GPUs, Owns: s.owns, Root: s.cfg.Root})
	s.opening.Store(false)
	for _, note := range set.Notes {
		s.note(note)
	}
	if err != nil {
		s.gpuErr.Store(&err)
		s.note(err.Error())
	}
	return set
}

// startGPULanes records each device and starts its lanes. It returns a channel
// for each device, which is closed when its gauges have been read once.
func (s *Sampler) startGPULanes(set *gpu.Set) []<-chan struct{} {
	var firstReadings, ends []<-chan struct{}
	for _, d := range set.Devices {
		info := d.Info()
		info.Chosen = set.Named
		s.sink.Add(profile.Record{Device: &info})
		for _, which := range d.Lanes() {
			l := s.gpuLane(d, which)
			firstReading := s.startLane(l)
			if which == gpu.Fast {
				firstReadings = append(firstReadings, firstReading)
			}
			ends = append(ends, l.done)
		}
	}
	if len(ends) > 0 {
		s.closeAfter(set, ends)
	}
	return firstReadings
}

// closeAfter closes the set once all its lanes have ended.
func (s *Sampler) closeAfter(set *gpu.Set, ends []<-chan struct{}) {
	waitAndClose := func() {
		for _, end := range ends {
			<-end
		}
		set.Close()
	}
	done := s.spawn("closing the GPUs", waitAndClose)
	if done == nil {
		// The sampler stopped while the cards were opening, and starts nothing more.
		waitAndClose()
	}
}

func (s *Sampler) gpuLane(d gpu.Device, which gpu.Lane) *lane {
	info := d.Info()
	l := &lane{
		name: fmt.Sprintf("reading GPU %d's %s", info.Index, laneNames[which]),
		// A last sample of the PCIe rate would delay Stop by 40 ms for little gain.
		last: which != gpu.Bus,
	}
	switch which {
	case gpu.Fast:
		l.every = period(s.cfg.FastHz)
	case gpu.Slow:
		l.every = period(s.cfg.SlowHz)
	case gpu.Energy, gpu.Bus:
		l.every = period(min(s.cfg.SlowHz, energyHz))
		l.spacing = period(2 * energyHz)
	}

	source := series.GPUPrefix + info.UUID
	var r gpu.Reading
	read := func() {
		r = gpu.Reading{From: time.Now(), Values: r.Values[:0]}
		d.Read(which, &r)
		s.sink.Sample(source, r.From, r.Values)
		for _, note := range r.Notes {
			s.note(note)
		}
	}
	l.read = func() { s.meter.Run(read) }
	return l
}

// owns reports whether a process was in the profiled tree at its last walk.
func (s *Sampler) owns(pid int) bool { return slices.Contains(*s.pids.Load(), pid) }

// Err reports a GPU that was asked for and does not exist.
func (s *Sampler) Err() error {
	if err := s.gpuErr.Load(); err != nil {
		return *err
	}
	return nil
}
