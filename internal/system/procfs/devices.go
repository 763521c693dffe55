package procfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// virtualDisks are the beginnings of the names of devices that have no disk of their own.
var virtualDisks = []string{"loop", "ram", "zram", "dm-"}

// PhysicalDisks lists the disks through which each byte passes once. It leaves
// out partitions, volumes built on other disks, and devices in memory.
func PhysicalDisks(root string) []string {
	top := filepath.Join(root, "sys/block")
	return slices.DeleteFunc(names(top), func(name string) bool {
		isVirtual := slices.ContainsFunc(virtualDisks, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if isVirtual {
			return true
		}
		// NVMe multipath keeps a hidden copy of the disk for each controller.
		isHidden := string(ReadOnce(filepath.Join(top, name, "hidden"))) == "1\n"
		isBuiltOnOthers := len(names(filepath.Join(top, name, "slaves"))) > 0
		return isHidden || isBuiltOnOthers
	})
}

// PhysicalInterfaces lists the network interfaces that have hardware behind
// them. Bridges, bonds and tunnels repeat their traffic. A container has none.
func PhysicalInterfaces(root string) []string {
	top := filepath.Join(root, "sys/class/net")
	return slices.DeleteFunc(names(top), func(name string) bool {
		_, err := os.Lstat(filepath.Join(top, name, "device"))
		return err != nil
	})
}
