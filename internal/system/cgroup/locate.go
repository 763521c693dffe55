package cgroup

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/system/procfs"
)

// unified stands for the hierarchy of version 2, where a controller's name is wanted.
const unified = ""

// A Chain is a process's cgroup for one controller, then each of its
// ancestors that is visible. It is empty if the controller is not mounted.
type Chain struct {
	Dirs []string
	V2   bool
}

// Chains are the cgroups that limit a process.
type Chains struct {
	Memory, CPU, IO, Unified Chain
}

// Locate finds the cgroups of process pid as this process sees them, under
// the file system at root.
func Locate(root string, pid int) Chains {
	member := string(procfs.ReadOnce(filepath.Join(root, "proc", strconv.Itoa(pid), "cgroup")))
	mounts := string(procfs.ReadOnce(filepath.Join(root, "proc/self/mountinfo")))

	var c Chains
	if path, ok := membership(member, unified); ok {
		c.Unified = Chain{Dirs: chain(root, mounts, unified, path), V2: true}
	}
	// A controller that version 1 holds is not available in version 2.
	of := func(controller string) Chain {
		path, inV1 := membership(member, controller)
		if !inV1 {
			return c.Unified
		}
		return Chain{Dirs: chain(root, mounts, controller, path)}
	}
	c.Memory = of("memory")
	c.CPU = of("cpu")
	c.IO = of("blkio")
	return c
}

// membership finds a controller's line in /proc/PID/cgroup, and returns its path.
func membership(file, controller string) (path string, ok bool) {
	for line := range strings.SplitSeq(file, "\n") {
		_, rest, _ := strings.Cut(line, ":")
		controllers, path, complete := strings.Cut(rest, ":")
		if complete && slices.Contains(strings.Split(controllers, ","), controller) {
			return path, true
		}
	}
	return "", false
}

// A mount shows the part of a hierarchy from the cgroup top downward, at dir.
type mount struct{ top, dir string }

// unescape undoes what the kernel does to paths in mountinfo.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// mountsOf lists the mounts of a controller's hierarchy.
func mountsOf(mountinfo, controller string) (mounts []mount) {
	const topField, dirField = 3, 4      // These come before the dash.
	const typeField, optionsField = 0, 2 // These come after the dash.
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		where := strings.Fields(before)
		what := strings.Fields(after)
		if len(where) <= dirField || len(what) <= optionsField {
			continue
		}
		isV1 := what[typeField] == "cgroup" && slices.Contains(strings.Split(what[optionsField], ","), controller)
		isV2 := what[typeField] == "cgroup2" && controller == unified
		if isV1 || isV2 {
			mounts = append(mounts, mount{top: unescape.Replace(where[topField]), dir: unescape.Replace(where[dirField])})
		}
	}
	return mounts
}

// chain returns the directories of the cgroup at path and of its ancestors. A
// container's mount starts part-way down the hierarchy, so it picks the mount
// that shows the most of them.
func chain(root, mountinfo, controller, path string) (longest []string) {
	if strings.HasPrefix(path, "/..") {
		return nil // It lies outside this process's cgroup namespace.
	}
	for _, m := range mountsOf(mountinfo, controller) {
		below, err := filepath.Rel(m.top, path)
		if err != nil || !filepath.IsLocal(below) {
			continue
		}
		dirs := []string{filepath.Join(root, m.dir, below)}
		for below != "." {
			below = filepath.Dir(below)
			dirs = append(dirs, filepath.Join(root, m.dir, below))
		}
		if len(dirs) > len(longest) {
			longest = dirs
		}
	}
	return longest
}
