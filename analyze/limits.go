package analyze

import (
	"fmt"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// This file is the last defence against a wrong number. The table of readings
// gives each its physical limit, and a reading past that is dropped with a note.

// limitOf returns the zero Limit for a series that has none.
func limitOf(source, name string) series.Limit {
	if source == series.GaugeSource {
		return series.Limit{}
	}
	row := series.Find(source, name)
	if row == nil {
		return series.Limit{}
	}
	return row.Limit
}

// physicalLimit returns the most that a gauge can read, or that a counter can
// rise in a nanosecond. It returns 0 if there is no known limit.
func (f *Fold) physicalLimit(source, name string) float64 {
	limit := limitOf(source, name)
	if limit.Most == nil {
		return 0
	}
	return limit.Most(&f.Host, f.cardOfSource(source))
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
	limit := limitOf(source, name)
	if limit.AllowsValue(&f.Host, f.cardOfSource(source), value) {
		return true
	}
	f.noteImpossible(source, name, limit.What)
	return false
}

// riseIsPossible checks one interval of a counter, and leaves a note if it fails.
func (f *Fold) riseIsPossible(s *stream, st step) bool {
	rise := st.value - st.prev
	if rise <= 0 {
		return true
	}
	limit := limitOf(s.Source, s.Name)
	// The reading before may have been taken as soon as it began, and dated much later.
	longestSpan := st.span + s.Took
	if limit.AllowsRise(&f.Host, f.cardOfSource(s.Source), rise, longestSpan) {
		return true
	}
	f.noteImpossible(s.Source, s.Name, limit.What)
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
