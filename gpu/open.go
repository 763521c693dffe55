package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options say which cards to open.
type Options struct {
	// Choose holds indices, UUIDs or their prefixes, "all" or "none". If it is
	// empty, the cards are those that an engine would see: CUDA_VISIBLE_DEVICES
	// decides for NVIDIA's, and ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES for AMD's.
	Choose []string
	// Owns reports whether a process is part of what is profiled.
	Owns func(pid int) bool
	// Root is the root of the file system. The default is "/".
	Root string
}

// A Set is the open devices.
type Set struct {
	Devices []Device
	// Notes say why there are no devices, or how they were chosen.
	Notes []string

	// Named means that the devices were picked one by one, by an option or a
	// variable. Otherwise they are simply all that the machine has.
	Named bool

	closers []func()
	// nvidiaCount is how many cards NVIDIA's driver lists, readable or not.
	nvidiaCount int
}

// Open finds and chooses devices, which can take seconds or hang. It fails
// only if a device that was asked for does not exist, and even then returns a
// Set of the others.
func Open(opts Options) (*Set, error) {
	set := &Set{}
	choices := splitChoices(opts.Choose)
	if slices.Equal(choices, []string{"none"}) {
		set.note("no GPU figures: none was asked for")
		return set, nil
	}
	root := cmp.Or(opts.Root, "/")
	nvidia, whyNoNVIDIA := set.openNVIDIA(opts)
	amd := openAMD(root, set.nextIndex(nvidia))
	all := slices.Concat(nvidia, asDevices(amd))

	var err error
	switch {
	case len(choices) > 0:
		set.Devices, err = choose(all, choices)
		set.Named = !slices.Contains(choices, "all")
	case len(all) > 0:
		set.takeVisible(root, nvidia, amd)
	}
	if len(all) == 0 {
		set.note("no GPU figures: %v, and there is no AMD card", whyNoNVIDIA)
	}
	if len(set.Devices) == 0 {
		set.Close()
	}
	return set, err
}

// Close ends what Open started. No Read may be under way, or follow.
func (s *Set) Close() {
	for _, closer := range s.closers {
		closer()
	}
	s.closers = nil
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

var errNoCards = errors.New("the NVIDIA driver lists no card")

// openNVIDIA uses NVML if it can, and nvidia-smi otherwise.
func (s *Set) openNVIDIA(opts Options) ([]Device, error) {
	devices, nvmlErr := s.openNVML(opts)
	if nvmlErr == nil || errors.Is(nvmlErr, errNoCards) {
		return devices, nvmlErr
	}
	devices, smiErr := s.openSMI()
	if smiErr != nil {
		return nil, fmt.Errorf("%w, %w", nvmlErr, smiErr)
	}
	s.note("GPUs are read through nvidia-smi, since %v: ten times a second, and without per-process memory, energy counters or link traffic", nvmlErr)
	return devices, nil
}

// nextIndex returns the first index that no NVIDIA card has.
func (s *Set) nextIndex(nvidia []Device) int {
	next := s.nvidiaCount
	for _, d := range nvidia {
		next = max(next, d.Info().Index+1)
	}
	return next
}

// splitChoices lets one string hold several choices, as in "0,1".
func splitChoices(choices []string) []string {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	return strings.FieldsFunc(strings.Join(choices, ","), isSeparator)
}

func asDevices[D Device](cards []D) []Device {
	var devices []Device
	for _, card := range cards {
		devices = append(devices, card)
	}
	return devices
}
