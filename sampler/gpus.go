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

// energyHz caps reads of a card's energy counter, and phase edges can double
// it: faster ones come out low, and slow the card.
const energyHz = 2

var laneNames = map[gpu.Lane]string{gpu.Fast: "gauges", gpu.Slow: "processes", gpu.Energy: "energy", gpu.Bus: "PCIe traffic"}

// startGPUs opens the cards in the background. The channel is closed when
// each has been read once.
func (s *Sampler) startGPUs() <-chan struct{} {
	ready := make(chan struct{})
	s.opening.Store(true)
	// Stop does not wait for this goroutine until it has lanes to end.
	guard.Go("opening the GPUs", s.note, func() {
		set, err := gpu.Open(gpu.Options{Choose: s.cfg.GPUs, Owns: s.owns, Root: s.cfg.Root})
		s.opening.Store(false)
		for _, note := range set.Notes {
			s.note(note)
		}
		if err != nil {
			s.gpuErr.Store(&err)
			s.note(err.Error())
		}
		var first, done []<-chan struct{}
		for _, d := range set.Devices {
			info := d.Info()
			info.Chosen = set.Named
			s.sink.Add(profile.Record{Device: &info})
			for _, which := range d.Lanes() {
				l := s.gpuLane(d, which)
				if read := s.startLane(l); which == gpu.Fast {
					first = append(first, read)
				}
				done = append(done, l.done)
			}
		}
		closeSet := func() {
			for _, c := range done {
				<-c
			}
			set.Close()
		}
		if len(done) > 0 && s.spawn("closing the GPUs", closeSet) == nil {
			closeSet()
		}
		guard.Wait(gpuWait, first...)
		close(ready)
	})
	return ready
}

func (s *Sampler) gpuLane(d gpu.Device, which gpu.Lane) *lane {
	info := d.Info()
	l := &lane{
		name:  fmt.Sprintf("reading GPU %d's %s", info.Index, laneNames[which]),
		every: period(s.cfg.SlowHz), last: which != gpu.Bus,
	}
	switch which {
	case gpu.Fast:
		l.every = period(s.cfg.FastHz)
	case gpu.Energy, gpu.Bus:
		l.every, l.spacing = period(min(s.cfg.SlowHz, energyHz)), period(2*energyHz)
	case gpu.Slow:
	}
	source := series.GPUPrefix + info.UUID
	var r gpu.Reading
	l.read = func() {
		s.meter.Run(func() {
			r = gpu.Reading{From: time.Now(), Values: r.Values[:0]}
			d.Read(which, &r)
			s.sink.Sample(source, r.From, r.Values)
			for _, note := range r.Notes {
				s.note(note)
			}
		})
	}
	return l
}

func (s *Sampler) owns(pid int) bool { return slices.Contains(*s.pids.Load(), pid) }

// Err reports a GPU that was asked for and does not exist.
func (s *Sampler) Err() error {
	if err := s.gpuErr.Load(); err != nil {
		return *err
	}
	return nil
}
