package gpu

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// visibleToROCm returns the AMD cards that an engine would see.
//
// ROCm filters twice. Its base runtime applies ROCR_VISIBLE_DEVICES, and numbers
// the remaining agents from 0. HIP then applies HIP_VISIBLE_DEVICES to those
// numbers, or CUDA_VISIBLE_DEVICES if that is not set.
func (s *Set) visibleToROCm(root string, cards []*amdCard) selection {
	permitted := permittedCards(root, cards)
	baseList, hasBaseList := os.LookupEnv(rocrVariable)
	hipList, hasHIPList := os.LookupEnv(hipVariable)
	if !hasHIPList {
		hipList, hasHIPList = os.LookupEnv(cudaVariable)
	}
	if !hasBaseList && !hasHIPList {
		if n := len(permitted); n > 0 && n < len(cards) {
			s.note("%d of the machine's %d AMD cards are sampled: this process may not use the others", n, len(cards))
		}
		return selection{devices: asDevices(permitted)}
	}

	agents, _ := readAgents(root, permitted)
	if agents == nil {
		// The driver numbers its agents and its cards as it finds them, so the
		// cards' order is the best guess. It is off by one if ROCm cannot use
		// some card, which is likely only if the cards differ.
		if len(permitted) > 1 && hasIndex(baseList+","+hipList) {
			if !alike(asDevices(permitted)) {
				s.note("all AMD cards are sampled: they differ, and ROCm's numbering of them could not be read")
				return selection{devices: asDevices(permitted)}
			}
			s.note("ROCm's numbering of the AMD cards could not be read, so it is taken to be the kernel's")
		}
		agents = agentsOf(permitted)
	}
	if hasBaseList {
		agents = filterAsROCr(agents, baseList)
	}
	if hasHIPList {
		agents = filterAsHIP(agents, hipList)
	}

	var chosen []*amdCard
	for _, a := range agents {
		chosen = append(chosen, a.card)
	}
	return selection{devices: asDevices(inMachineOrder(cards, chosen)), named: true}
}

// hasIndex reports whether a list names some agent by its number.
func hasIndex(list string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
		index, err := strconv.Atoi(strings.TrimSpace(entry))
		return err == nil && index >= 0
	})
}

// filterAsROCr applies ROCR_VISIBLE_DEVICES. Spaces and case are ignored, a UUID
// may be any unique prefix, and an invalid or repeated entry ends the list.
func filterAsROCr(agents []*agent, list string) []*agent {
	var kept []*agent
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		found := agentsNamed(agents, entry)
		if len(found) != 1 || slices.Contains(kept, found[0]) {
			break
		}
		kept = append(kept, found[0])
	}
	return kept
}

// filterAsHIP applies HIP_VISIBLE_DEVICES. An invalid entry ends the list, and
// one with a space in it is invalid. A repeated entry does no harm, and of
// several UUIDs that fit a prefix the first is taken.
func filterAsHIP(agents []*agent, list string) []*agent {
	var kept []*agent
	for entry := range strings.SplitSeq(list, ",") {
		found := agentsNamed(agents, entry)
		if len(found) == 0 {
			break
		}
		kept = append(kept, found[0])
	}
	return kept
}

// agentsNamed returns the agents that an index or a UUID prefix fits.
func agentsNamed(agents []*agent, entry string) []*agent {
	if index, err := strconv.Atoi(entry); err == nil {
		if index < 0 || index >= len(agents) {
			return nil
		}
		return []*agent{agents[index]}
	}
	var found []*agent
	for _, a := range agents {
		if isUUIDPrefix(entry, a.uuid) {
			found = append(found, a)
		}
	}
	return found
}
