package analyze

import (
	"slices"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxProcesses is above what the sampler lists. It bounds what a foreign file can cost.
const maxProcesses = 256

// boundedProcesses returns a copy of a list of processes that is safe to keep.
func boundedProcesses(list []profile.Process) []profile.Process {
	kept := slices.Clone(list[:min(len(list), maxProcesses)])
	for i := range kept {
		kept[i].Name = text.Clip(kept[i].Name, maxName)
	}
	return kept
}
