package cgroup

import (
	"os"
	"reflect"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

const (
	v2Mount  = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
	v1Mounts = "31 1 0:27 / /cg/memory rw - cgroup cgroup rw,memory\n" +
		"32 1 0:28 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n33 1 0:29 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
)

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		member, mounts string
		files          map[string]string
		memory         int64
		cores          float64
	}{
		"v2 ancestor is tighter": {"0::/a/b\n", v2Mount, map[string]string{
			"cg/a/memory.max": "1000\n", "cg/a/b/memory.max": "2000\n", "cg/a/cpu.max": "50000 100000\n", "cg/a/b/cpu.max": "max 100000\n",
		}, 1000, 0.5},
		"v2 max is no limit": {"0::/a\n", v2Mount, map[string]string{"cg/a/memory.max": "max\n", "cg/a/cpu.max": "max 100000\n"}, 0, 0},
		"v2 high":            {"0::/\n", v2Mount, map[string]string{"cg/memory.max": "max\n", "cg/memory.high": "700\n"}, 700, 0},
		"v1 unlimited": {"4:memory:/a\n2:cpu,cpuacct:/a\n", v1Mounts, map[string]string{
			"cg/memory/a/memory.limit_in_bytes": "9223372036854771712\n", "cg/cpu/a/cpu.cfs_quota_us": "-1\n", "cg/cpu/a/cpu.cfs_period_us": "100000\n",
		}, 0, 0},
		"hybrid uses v1": {"4:memory:/a\n3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/u\n", v1Mounts + "34 1 0:30 / /cg/unified rw - cgroup2 none rw\n", map[string]string{
			"cg/memory/a/memory.limit_in_bytes": "3000\n", "cg/cpu/cpu.cfs_quota_us": "150000\n", "cg/cpu/cpu.cfs_period_us": "100000\n",
			"cg/unified/u/memory.max": "1\n",
		}, 3000, 1.5},
		"container mount hides an ancestor": {"4:memory:/docker/abc\n", `31 1 0:27 /docker/abc /my\040cg rw - cgroup cgroup rw,memory` + "\n", map[string]string{
			"my cg/memory.limit_in_bytes": "9000\n", "my cg/memory.stat": "hierarchical_memory_limit 4000\n",
		}, 4000, 0},
		"outside our namespace": {"0::/../other\n", v2Mount, map[string]string{"cg/memory.max": "5\n"}, 0, 0},
		"nothing mounted":       {"0::/a\n", "", nil, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			root := testenv.Tree(t.TempDir(), map[string]string{"proc/7/cgroup": c.member, "proc/self/mountinfo": c.mounts})
			if got := Locate(testenv.Tree(root, c.files), 7).Limits(); got.MemoryBytes != c.memory || got.CPUCores != c.cores {
				t.Errorf("got %+v, want %d bytes and %v cores", got, c.memory, c.cores)
			}
		})
	}
}

func TestCountersV2(t *testing.T) {
	root := testenv.Tree(t.TempDir(), map[string]string{
		"proc/7/cgroup": "0::/a/b\n", "proc/self/mountinfo": v2Mount,
		"cg/a/memory.max": "1000\n", "cg/a/memory.current": "990\n",
		"cg/a/memory.stat":     "inactive_file 600\nworkingset_refault_anon 1\nworkingset_refault_file 2\n",
		"cg/a/b/memory.events": "oom 9\noom_kill 3\n",
		"cg/a/cpu.max":         "50000 100000\n", "cg/a/cpu.stat": "nr_periods 10\nnr_throttled 1\nthrottled_usec 100\n",
		"cg/a/b/cpu.max": "90000 100000\n", "cg/a/b/cpu.stat": "nr_periods 10\nnr_throttled 0\nthrottled_usec 0\n",
	})
	chains := Locate(root, 7)
	var c Counters
	c.Open(chains, chains.Limits())
	defer c.Close()
	c.Append(nil, noMachineStat)
	testenv.Tree(root, map[string]string{ // Only the ancestor throttles.
		"cg/a/cpu.stat":    "nr_periods 15\nnr_throttled 5\nthrottled_usec 400\n",
		"cg/a/b/cpu.stat":  "nr_periods 15\nnr_throttled 0\nthrottled_usec 0\n",
		"cg/a/memory.stat": "inactive_file 600\nworkingset_refault_anon 2\nworkingset_refault_file 4\n",
	})
	var want profile.Values
	want.Add(series.Refaulted, 3*int64(os.Getpagesize()))
	want.Add(series.CgroupMemory, 390) // without the cache that can be dropped
	want.Add(series.OOMKills, 3)
	want.Add(series.Periods, 5)
	want.Add(series.ThrottledPeriods, 4)
	want.Add(series.Throttled, 300e3)
	if got := c.Append(nil, noMachineStat); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func noMachineStat() []byte { return nil }

func TestHighEventsAreThoseOfTheCgroupThatSetsTheLimit(t *testing.T) {
	root := testenv.Tree(t.TempDir(), map[string]string{
		"proc/7/cgroup": "0::/a/b\n", "proc/self/mountinfo": v2Mount,
		"cg/a/memory.high": "700\n", "cg/a/b/memory.high": "max\n", "cg/a/b/memory.max": "500\n",
		"cg/a/memory.events.local": "low 0\nhigh 10\n", "cg/a/memory.events": "high 10\n",
	})
	chains := Locate(root, 7)
	limits := chains.Limits()
	if limits.HighBytes != 700 || limits.MemoryBytes != 500 {
		t.Errorf("got %+v", limits)
	}
	var c Counters
	c.Open(chains, limits)
	defer c.Close()
	c.Append(nil, noMachineStat)
	// A sibling with a limit of its own has added to the ancestor's memory.events.
	testenv.Tree(root, map[string]string{"cg/a/memory.events.local": "low 0\nhigh 14\n", "cg/a/memory.events": "high 99\n"})
	if got, _ := c.Append(nil, noMachineStat).Get(series.HighEvents); got != 4 {
		t.Errorf("got %v events, want 4", got)
	}
}

func FuzzChain(f *testing.F) {
	f.Add(v1Mounts, "/a/b")
	f.Add(`1 1 0:1 /a /x\040y rw - cgroup c memory`, "/a/../..")
	f.Fuzz(func(t *testing.T, mounts, path string) {
		for _, dir := range chain("/root", mounts, "memory", path) {
			if dir == "" {
				t.Error("an empty directory")
			}
		}
	})
}
