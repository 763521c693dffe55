package procfs

import (
	"strconv"
	"strings"
)

// launchers name the variables that hold a process's rank and the number of
// ranks. The innermost comes first: torchrun under Slurm has those of both.
var launchers = []struct{ rank, size string }{
	{"RANK", "WORLD_SIZE"},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"SLURM_PROCID", "SLURM_NTASKS"},
}

// Rank finds a process's place in a job of several ranks, from its environment.
// The size is 0 if it is not known. A process that works alone has no rank.
func Rank(getenv func(name string) string) (rank, size int, ok bool) {
	for _, launcher := range launchers {
		rank, err := strconv.Atoi(getenv(launcher.rank))
		if err != nil || rank < 0 {
			continue
		}
		size, _ := strconv.Atoi(getenv(launcher.size))
		// Every batch script has SLURM_PROCID, even if it starts no ranks.
		alone := size == 1 || (size == 0 && launcher.rank == "SLURM_PROCID")
		if rank > 0 || !alone {
			return rank, max(size, 0), true
		}
	}
	return 0, 0, false
}

// ParseRank returns the rank in /proc/PID/environ. Nothing else of that file is kept.
func ParseRank(environ []byte) (rank int, ok bool) {
	entries := strings.Split(string(environ), "\x00")
	rank, _, ok = Rank(func(name string) string {
		for _, entry := range entries {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return value
			}
		}
		return ""
	})
	return rank, ok
}
