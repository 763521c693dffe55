package gpu

import (
	"slices"
	"time"

	"github.com/scope/scope/profile"
)

// A Lane is a set of readings of like cost.
type Lane int

// The lanes, cheapest first.
const (
	Fast   Lane = iota // gauges that take microseconds
	Slow               // process lists and counters
	Energy             // the energy counter, which takes up to 250 ms
	Bus                // PCIe rates, which take 40 ms
)

// A Device is one card, or one instance of a card that is partitioned by
// NVIDIA's MIG (multi-instance GPU).
type Device interface {
	// Info describes the device.
	Info() profile.Device
	// Lanes lists the lanes in which it has readings.
	Lanes() []Lane
	// Read adds a lane's readings to r. Any call can hang, so each lane of each
	// device needs a goroutine of its own.
	Read(lane Lane, r *Reading)
}

// A Reading is what one call of [Device.Read] found.
type Reading struct {
	// From is when the reading began. A device moves it back if its values are
	// older than the call.
	From time.Time
	// Values holds what could be read, under the names used in a recording.
	Values profile.Values
	// Notes say what is missing and why. A device gives each note only once.
	Notes []string
}

func (r *Reading) add(name string, v float64) {
	r.Values = append(r.Values, profile.Value{Name: name, V: v})
}

// addFlag records a condition as 1 or 0, so that its mean is a share of time.
func (r *Reading) addFlag(name string, on bool) {
	if on {
		r.add(name, 1)
	} else {
		r.add(name, 0)
	}
}

// note adds a note, unless another of the same reading's calls gave it already.
func (r *Reading) note(note string) {
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// maxText bounds a name or an identifier that a driver gives.
const maxText = 128

func ptr[T any](v T) *T { return &v }
