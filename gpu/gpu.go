// Package gpu reads graphics cards behind one small interface. Programs use
// it through package scope.
package gpu

import (
	"errors"

	"github.com/scope/scope/profile"
)

// A Lane is a set of readings of like cost.
type Lane int

// The lanes, cheapest first.
const (
	Fast     Lane = iota // gauges that take microseconds
	Slow                 // process lists and counters
	Blocking             // calls that take milliseconds
)

// A Device is one card, or one instance of a partitioned card.
type Device interface {
	// Info describes the device.
	Info() profile.Device
	// Read appends what the device has for a lane. The error says what is
	// missing; there may be values too. Any call can hang, so each lane of each
	// device needs a goroutine of its own.
	Read(lane Lane, dst profile.Values) (profile.Values, error)
}

// Open finds the machine's cards. With none, the error says why.
func Open() ([]Device, error) {
	return nil, errors.New("this build has no GPU back end")
}
