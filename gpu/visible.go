package gpu

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The variables by which the vendors' runtimes hide cards from a program. The
// drivers' own tools ignore them, so this package applies them itself.
const (
	cudaVariable = "CUDA_VISIBLE_DEVICES"
	hipVariable  = "HIP_VISIBLE_DEVICES"
	rocrVariable = "ROCR_VISIBLE_DEVICES"
)

// A selection is the cards of one vendor that an engine would see.
type selection struct {
	devices []Device
	// named means that a variable picked them one by one.
	named bool
}

// takeVisible fills the set with the cards that an engine would see, if it
// were started with this process's environment.
func (s *Set) takeVisible(root string, nvidia []Device, amd []*amdCard) {
	var fromNVIDIA, fromAMD selection
	if len(nvidia) > 0 {
		fromNVIDIA = s.visibleToCUDA(nvidia)
	}
	// HIP obeys CUDA's variable too. But on a machine with cards of both
	// vendors, whoever sets only that one means NVIDIA's cards.
	onlyNVIDIA := len(nvidia) > 0 && isSet(cudaVariable) && !isSet(hipVariable) && !isSet(rocrVariable)
	if len(amd) > 0 && !onlyNVIDIA {
		fromAMD = s.visibleToROCm(root, amd)
	}

	s.Devices = slices.Concat(fromNVIDIA.devices, fromAMD.devices)
	s.Named = fromNVIDIA.allNamed() && fromAMD.allNamed()
	if len(s.Devices) == 0 {
		s.note("no GPU figures: %s", whyNoneIsVisible())
	}
}

func (s selection) allNamed() bool { return s.named || len(s.devices) == 0 }

func isSet(variable string) bool {
	_, set := os.LookupEnv(variable)
	return set
}

func whyNoneIsVisible() string {
	var settings []string
	for _, variable := range []string{cudaVariable, hipVariable, rocrVariable} {
		if value, set := os.LookupEnv(variable); set {
			settings = append(settings, fmt.Sprintf("%s=%.100q", variable, value))
		}
	}
	if settings == nil {
		return "this process may use none of the machine's cards"
	}
	return strings.Join(settings, " with ") + " names no card that can be read"
}

// visibleToCUDA applies CUDA_VISIBLE_DEVICES, which lists indices and UUIDs.
func (s *Set) visibleToCUDA(nvidia []Device) selection {
	value, set := os.LookupEnv(cudaVariable)
	if !set {
		return selection{devices: nvidia}
	}
	// CUDA numbers cards fastest first, and NVML by their place on the bus. The
	// two agree if the cards are alike, or if CUDA is told to go by the bus.
	sameOrder := alike(nvidia) || os.Getenv("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"

	var chosen []Device
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.Atoi(entry)
		isIndex := err == nil
		found := find(nvidia, entry)
		// A card that exists but cannot be read already has a note of its own.
		exists := found != nil || (isIndex && index >= 0 && index < s.nvidiaCount)
		if !exists {
			break // As in CUDA, an invalid entry ends the list.
		}
		if isIndex && !sameOrder {
			s.note("all cards are sampled: they differ, so the indices in CUDA_VISIBLE_DEVICES are ambiguous without CUDA_DEVICE_ORDER=PCI_BUS_ID")
			return selection{devices: nvidia}
		}
		chosen = append(chosen, found...)
	}
	return selection{devices: inMachineOrder(nvidia, chosen), named: true}
}

// alike reports whether all the cards are of one model.
func alike(devices []Device) bool {
	model := devices[0].Info().Name
	return !slices.ContainsFunc(devices, func(d Device) bool {
		return d.Info().Parent == "" && d.Info().Name != model
	})
}
