package analyze

import (
	"fmt"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// This file is the last defence against a wrong number. The table of readings
// gives each its physical limit, and a reading past that is dropped with a note.

const (
	// lateBooking is how late, in nanoseconds, the kernel or a driver may add to a
	// counter. One interval can show that much more than happened in it.
	lateBooking = 100e6
	// clockSkew allows for a counter that runs on another clock than scope's.
	clockSkew = 1.1
)

// physicalLimit returns the most that a gauge can read, or that a counter can
// rise in a nanosecond, with words for it. It returns 0 if there is no known limit.
func (f *Fold) physicalLimit(source, name string) (most float64, what string) {
	if source == series.GaugeSource {
		return 0, ""
	}
	row := series.Find(source, name)
	if row == nil || row.Limit.Most == nil {
		return 0, ""
	}
	return row.Limit.Most(&f.Host, f.cardOfSource(source)), row.Limit.What
}

// cardOfSource returns nil if the source is not a known card.
func (f *Fold) cardOfSource(source string) *profile.Device {
	uuid, isCard := strings.CutPrefix(source, series.GPUPrefix)
	if !isCard {
		return nil
	}
	for i := range f.Devices {
		if f.Devices[i].UUID == uuid {
			return &f.Devices[i]
		}
	}
	return nil
}

// valueIsPossible checks one reading of a gauge, and leaves a note if it fails.
func (f *Fold) valueIsPossible(source, name string, value float64) bool {
	most, what := f.physicalLimit(source, name)
	if most == 0 || value <= most {
		return true
	}
	f.noteImpossible(source, name, what)
	return false
}

// riseIsPossible checks one interval of a counter, and leaves a note if it fails.
func (f *Fold) riseIsPossible(s *stream, st step) bool {
	rise := st.value - st.prev
	if rise <= 0 {
		return true
	}
	most, what := f.physicalLimit(s.Source, s.Name)
	// The reading before may have been taken as soon as it began, and dated much later.
	longestSpan := float64(st.span + s.Took)
	if most == 0 || rise <= most*clockSkew*(longestSpan+lateBooking) {
		return true
	}
	f.noteImpossible(s.Source, s.Name, what)
	return false
}

func (f *Fold) noteImpossible(source, name, limit string) {
	switch {
	case strings.HasPrefix(source, series.GPUPrefix):
		name = "a card's " + name
	case strings.HasPrefix(source, series.DiskPrefix):
		name = "a disk's " + name
	}
	f.note(fmt.Sprintf("readings of %s that exceeded %s cannot be right, and are left out of the figures", name, limit))
}
