// Package gpu reads graphics cards behind one small interface: NVIDIA's through
// NVML or else nvidia-smi, and AMD's through sysfs. Programs use it through
// package scope.
package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/series"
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

// A Device is one card, or one instance of a partitioned card.
type Device interface {
	// Info describes the device.
	Info() profile.Device
	// Lanes lists those in which it has readings.
	Lanes() []Lane
	// Read adds a lane's readings to r. Any call can hang, so each lane of each
	// device needs a goroutine of its own.
	Read(lane Lane, r *Reading)
}

// A Reading is what one Read found.
type Reading struct {
	// From is when the reading began. A device moves it back for older values.
	From   time.Time
	Values profile.Values
	// Notes say what is missing, each once.
	Notes []string
}

func (r *Reading) add(name string, v float64) {
	r.Values = append(r.Values, profile.Value{Name: name, V: v})
}

// addThrottle decodes NVIDIA's clock event reasons. Idle cards set the power
// cap's bit too, so it counts only near the limit.
func (r *Reading) addThrottle(reasons uint64, watts, limit *float64) {
	const powerCap, slowdown, softThermal, hardThermal, brake = 0x4, 0x8, 0x20, 0x40, 0x80
	flag := func(name string, on bool) {
		if r.add(name, 0); on {
			r.Values[len(r.Values)-1].V = 1
		}
	}
	if watts != nil && limit != nil {
		flag(series.PowerCapped, reasons&powerCap != 0 && *watts >= 0.9**limit)
	}
	flag(series.Overheated, reasons&(softThermal|hardThermal) != 0)
	// The general slowdown bit accompanies the thermal one.
	flag(series.Braked, reasons&brake != 0 || reasons&(slowdown|hardThermal) == slowdown)
}

// Options say which cards to open.
type Options struct {
	// Choose holds indices, UUIDs or their prefixes, "all" or "none". If it is
	// empty, CUDA_VISIBLE_DEVICES decides.
	Choose []string
	// Owns reports whether a process is part of what is profiled.
	Owns func(pid int) bool
	// Root is that of the file system; the default is "/".
	Root string
}

// A Set is the open devices.
type Set struct {
	Devices []Device
	// Notes say why there are none, or how they were chosen.
	Notes []string

	// Named means that the devices were picked one by one, not taken all.
	Named bool

	closers []func()
	listed  int // NVIDIA's cards, those that cannot be read included
}

// Open finds and chooses devices, which can take seconds or hang. It fails
// only if a device that was asked for does not exist, and even then returns a
// Set of the others.
func Open(opts Options) (*Set, error) {
	set := &Set{}
	choices := splitChoices(opts.Choose)
	if slices.Equal(choices, []string{"none"}) {
		set.Notes = []string{"no GPU figures: none was asked for"}
		return set, nil
	}
	nvidia, whyNot := set.openNVIDIA(opts)
	amd := set.openAMD(opts.Root, nvidia)
	all := slices.Concat(nvidia, amd)

	var err error
	switch {
	case len(choices) > 0:
		set.Devices, err = choose(all, choices)
		set.Named = !slices.Contains(choices, "all")
	case len(all) > 0:
		set.Devices = set.visible(nvidia, amd)
	}
	if len(all) == 0 {
		set.Notes = append(set.Notes, fmt.Sprintf("no GPU figures: %s, and there is no AMD card", whyNot))
	}
	if len(set.Devices) == 0 {
		set.Close()
	}
	return set, err
}

var errNoCards = errors.New("the NVIDIA driver lists no card")

func (s *Set) openNVIDIA(opts Options) ([]Device, error) {
	devices, nvmlErr := s.openNVML(opts)
	if nvmlErr == nil || errors.Is(nvmlErr, errNoCards) {
		return devices, nvmlErr
	}
	devices, smiErr := s.openSMI()
	if smiErr != nil {
		return nil, fmt.Errorf("%w, %w", nvmlErr, smiErr)
	}
	s.Notes = append(s.Notes, fmt.Sprintf("GPUs are read through nvidia-smi, since %v: ten times a second, and without per-process memory, energy counters or link traffic", nvmlErr))
	return devices, nil
}

// Close ends what Open started. No Read may be under way, or follow.
func (s *Set) Close() {
	for _, closer := range s.closers {
		closer()
	}
	s.closers = nil
}

func splitChoices(choices []string) []string {
	return strings.FieldsFunc(strings.Join(choices, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func ptr[T any](v T) *T { return &v }
