package cgroup

import (
	"path/filepath"
	"strings"

	"github.com/scope/scope/internal/system/procfs"
)

func bootID() string {
	return strings.TrimSpace(string(procfs.ReadOnce("/proc/sys/kernel/random/boot_id")))
}

// OOMWitness returns what [OOMKills] needs to learn, later, that process pid was
// killed for memory. A process cannot record its own kill.
func OOMWitness(pid int) (file, boot string) { return Locate("/", pid).OOMFile(), bootID() }

// OOMKills reads the count of kills from file, if this is still the same boot.
func OOMKills(file, boot string) (int64, bool) {
	if boot == "" || boot != bootID() {
		return 0, false
	}
	// The path comes from a recording, so it is read only if it is a cgroup's.
	name := filepath.Base(file)
	isCounter := name == "memory.events" || name == "memory.oom_control"
	if !isCounter || !strings.HasPrefix(filepath.Clean(file), "/sys/fs/cgroup/") {
		return 0, false
	}
	return procfs.Keyed(procfs.ReadOnce(file), "oom_kill")
}
