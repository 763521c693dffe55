package cgroup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/internal/system/procfs"
)

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// OOMWitness returns what [OOMKills] needs to learn, later, of process pid's kill.
func OOMWitness(pid int) (file, boot string) { return Locate("/", pid).OOMFile(), bootID() }

// OOMKills reads the count of kills from file, if this is still the same boot.
// The path comes from a recording, so it is read only if it is a cgroup's.
func OOMKills(file, boot string) (int64, bool) {
	name := filepath.Base(file)
	if boot == "" || boot != bootID() || !strings.HasPrefix(filepath.Clean(file), "/sys/fs/cgroup/") ||
		(name != "memory.events" && name != "memory.oom_control") {
		return 0, false
	}
	data, _ := os.ReadFile(file) // the cgroup may be gone
	return procfs.Keyed(data, "oom_kill")
}
