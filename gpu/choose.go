package gpu

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// match returns the device that an index or a unique UUID prefix names, and
// after it that card's MIG instances.
func match(all []Device, entry string) (found []Device) {
	index, err := strconv.Atoi(entry)
	for _, d := range all {
		info := d.Info()
		byIndex := err == nil && info.Index == index && info.Parent == ""
		if byIndex || (err != nil && len(entry) > len("GPU-") && strings.HasPrefix(strings.ToLower(info.UUID), strings.ToLower(entry))) {
			found = append(found, d)
		}
	}
	if len(found) != 1 {
		return nil
	}
	for _, d := range all {
		if d.Info().Parent == found[0].Info().UUID {
			found = append(found, d)
		}
	}
	return found
}

// among keeps the machine's order, and each device once.
func among(all, chosen []Device) []Device {
	return slices.DeleteFunc(slices.Clone(all), func(d Device) bool { return !slices.Contains(chosen, d) })
}

func choose(all []Device, choices []string) ([]Device, error) {
	var chosen []Device
	var missing []string
	for _, entry := range choices {
		found := match(all, entry)
		if entry == "all" {
			found = all
		} else if found == nil {
			missing = append(missing, entry)
		}
		chosen = append(chosen, found...)
	}
	if missing == nil {
		return among(all, chosen), nil
	}
	have := "none that can be read"
	if len(all) > 0 {
		var names []string
		for _, d := range all {
			info := d.Info()
			names = append(names, fmt.Sprintf("%d (%s, %s)", info.Index, info.Name, info.UUID))
		}
		have = strings.Join(names, ", ")
	}
	return among(all, chosen), fmt.Errorf("no single GPU matches %.200q; this machine has %s", strings.Join(missing, ","), have)
}

// visible applies CUDA_VISIBLE_DEVICES, which NVML itself ignores.
func (s *Set) visible(nvidia, amd []Device) []Device {
	value, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !set {
		return slices.Concat(nvidia, amd)
	}
	if len(nvidia) == 0 && value != "" && value != "-1" {
		s.Notes = append(s.Notes, "all AMD cards are sampled: their indices in CUDA_VISIBLE_DEVICES need not be the kernel's")
		return amd
	}
	// CUDA numbers cards fastest first, which is bus order if they are alike.
	ordered := os.Getenv("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" || !slices.ContainsFunc(nvidia, func(d Device) bool {
		return d.Info().Parent == "" && d.Info().Name != nvidia[0].Info().Name
	})
	var chosen []Device
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		found := match(nvidia, entry)
		if index, err := strconv.Atoi(entry); found == nil && err == nil && index >= 0 && index < s.listed {
			continue // it exists, and has a note of its own
		}
		if found == nil {
			break // as in CUDA, an invalid entry ends the list
		}
		if _, err := strconv.Atoi(entry); err == nil && !ordered {
			s.Notes = append(s.Notes, "all cards are sampled: they differ, so the indices in CUDA_VISIBLE_DEVICES are ambiguous without CUDA_DEVICE_ORDER=PCI_BUS_ID")
			return nvidia
		}
		chosen = append(chosen, found...)
	}
	if chosen == nil {
		s.Notes = append(s.Notes, fmt.Sprintf("no GPU figures: CUDA_VISIBLE_DEVICES=%.100q names no card that can be read", value))
	}
	s.Named = true
	return among(nvidia, chosen)
}
