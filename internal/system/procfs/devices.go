package procfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PhysicalDisks lists the disks through which each byte passes once: not
// partitions, volumes built on other disks, or devices in memory.
func PhysicalDisks(root string) []string {
	return slices.DeleteFunc(names(filepath.Join(root, "sys/block")), func(name string) bool {
		virtual := slices.ContainsFunc([]string{"loop", "ram", "zram", "dm-"}, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
		// NVMe multipath hides a copy of the disk for each controller.
		hidden, _ := os.ReadFile(filepath.Join(root, "sys/block", name, "hidden"))
		return virtual || string(hidden) == "1\n" || len(names(filepath.Join(root, "sys/block", name, "slaves"))) > 0
	})
}

// PhysicalInterfaces lists the network interfaces that have hardware behind
// them. Bridges, bonds and tunnels repeat their traffic. A container has none.
func PhysicalInterfaces(root string) []string {
	dir := filepath.Join(root, "sys/class/net")
	return slices.DeleteFunc(names(dir), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name, "device"))
		return err != nil
	})
}

// names lists a directory; one that cannot be read is empty.
func names(dir string) []string {
	entries, _ := os.ReadDir(dir)
	out := make([]string, len(entries))
	for i, e := range entries {
		out[i] = e.Name()
	}
	return out
}
