package session

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/scope/scope/internal/store"
)

// launchers name a process's rank and the number of ranks. The innermost comes
// first: torchrun under Slurm has the variables of both.
var launchers = [][2]string{
	{"RANK", "WORLD_SIZE"},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"SLURM_PROCID", "SLURM_NTASKS"},
}

// rankDir gives each of several ranks its own part of dir. size is 0 if it is not known.
func rankDir(dir string) (_ string, size int) {
	for _, names := range launchers {
		rank, err := strconv.Atoi(os.Getenv(names[0]))
		size, _ := strconv.Atoi(os.Getenv(names[1]))
		alone := size == 1 || (size == 0 && names[0] == "SLURM_PROCID") // which any batch script has
		if err == nil && (rank > 0 || (rank == 0 && !alone)) {
			return filepath.Join(dir, store.RankPrefix+strconv.Itoa(rank)), max(size, 0)
		}
	}
	return dir, 0
}
