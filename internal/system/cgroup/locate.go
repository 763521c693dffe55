package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Chain is a process's cgroup for one controller, then each of its
// ancestors that is visible. It is empty if the controller is not mounted.
type Chain struct {
	Dirs []string
	V2   bool
}

// Chains are the cgroups that limit a process.
type Chains struct {
	Memory, CPU, Unified Chain
}

// Locate finds the cgroups of process pid as this process sees them, under
// the file system at root.
func Locate(root string, pid int) Chains {
	member, _ := os.ReadFile(filepath.Join(root, "proc", strconv.Itoa(pid), "cgroup"))
	mounts, _ := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
	find := func(controller string) (Chain, bool) {
		path, ok := membership(string(member), controller)
		if !ok {
			return Chain{}, false
		}
		return Chain{Dirs: chain(root, string(mounts), controller, path), V2: controller == ""}, true
	}
	var c Chains
	c.Unified, _ = find("")
	// A controller that version 1 holds is not available in version 2.
	var ok bool
	if c.Memory, ok = find("memory"); !ok {
		c.Memory = c.Unified
	}
	if c.CPU, ok = find("cpu"); !ok {
		c.CPU = c.Unified
	}
	return c
}

// membership returns the path for a controller, or for "" that in version 2.
func membership(file, controller string) (string, bool) {
	for line := range strings.SplitSeq(file, "\n") {
		if f := strings.SplitN(line, ":", 3); len(f) == 3 && slices.Contains(strings.Split(f[1], ","), controller) {
			return f[2], true
		}
	}
	return "", false
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// chain picks the mount that shows the most ancestors of path. A container's
// mount starts part-way down the hierarchy.
func chain(root, mountinfo, controller, path string) (longest []string) {
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, fs := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(fs) < 3 {
			continue
		}
		v1 := fs[0] == "cgroup" && slices.Contains(strings.Split(fs[2], ","), controller)
		if v2 := fs[0] == "cgroup2" && controller == ""; !v1 && !v2 {
			continue
		}
		rel, err := filepath.Rel(unescape.Replace(mount[3]), path)
		if err != nil || !filepath.IsLocal(rel) || strings.HasPrefix(path, "/..") {
			continue
		}
		top := filepath.Join(root, unescape.Replace(mount[4]))
		dirs := []string{filepath.Join(top, rel)}
		for rel != "." {
			rel = filepath.Dir(rel)
			dirs = append(dirs, filepath.Join(top, rel))
		}
		if len(dirs) > len(longest) {
			longest = dirs
		}
	}
	return longest
}
