package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/profile"
)

// choose returns the devices that the user named. If some choice names none,
// it returns the others with an error.
func choose(all []Device, choices []string) ([]Device, error) {
	var chosen []Device
	var missing []string
	for _, choice := range choices {
		if choice == "all" {
			chosen = all
			continue
		}
		found := find(all, choice)
		if found == nil {
			missing = append(missing, choice)
		}
		chosen = slices.Concat(chosen, found)
	}
	chosen = inMachineOrder(all, chosen)
	if missing != nil {
		return chosen, fmt.Errorf("no single GPU matches %.200q; this machine has %s", strings.Join(missing, ","), list(all))
	}
	return chosen, nil
}

// find returns the device that an index or a unique UUID prefix names, followed
// by that card's MIG instances. It returns nil if there is no single such device.
func find(all []Device, choice string) []Device {
	var found []Device
	for _, d := range all {
		if names(choice, d.Info()) {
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

// names reports whether a choice fits a device.
func names(choice string, info profile.Device) bool {
	if index, err := strconv.Atoi(choice); err == nil {
		// A MIG instance shares its card's index, and is named only by UUID.
		return info.Index == index && info.Parent == ""
	}
	return isUUIDPrefix(choice, info.UUID)
}

// isUUIDPrefix ignores case. A vendor's tag alone, such as "GPU-", is too short.
func isUUIDPrefix(prefix, uuid string) bool {
	return len(prefix) > len("GPU-") && strings.HasPrefix(strings.ToLower(uuid), strings.ToLower(prefix))
}

// inMachineOrder returns each chosen device once, in the order of all.
func inMachineOrder[D comparable](all, chosen []D) []D {
	return slices.DeleteFunc(slices.Clone(all), func(d D) bool { return !slices.Contains(chosen, d) })
}

// list describes devices for an error message.
func list(devices []Device) string {
	if len(devices) == 0 {
		return "none that can be read"
	}
	var entries []string
	for _, d := range devices {
		info := d.Info()
		entries = append(entries, fmt.Sprintf("%d (%s, %s)", info.Index, info.Name, info.UUID))
	}
	return strings.Join(entries, ", ")
}
