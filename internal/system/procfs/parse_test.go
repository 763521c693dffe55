package procfs

import (
	"slices"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestStatWithAwkwardName(t *testing.T) {
	got, ok := ParseStat([]byte("7 (a) R 1 (b\n) c) S 1 7 7 0 -1 4194368 11 12 13 14 150 50 7 3 20 0 4 0 999 1000 25 18446744073709551615 0\n"))
	want := Stat{Forked: true, Parent: 1, Session: 7, Start: 999, Threads: 4, CPU: 2e9, System: 5e8, ReapedCPU: 1e8, Minor: 11, ReapedMinor: 12, Major: 13, ReapedMajor: 14, RSS: 25 * pageSize}
	if !ok || got != want {
		t.Errorf("got %+v, %v; want %+v", got, ok, want)
	}
}

func TestKeyed(t *testing.T) {
	file := []byte("Name:\tVmRSS: 1\ntotal_inactive_file 5\ninactive_file 7\noom_kill_disable 0\noom_kill 2\nVmRSS:\t  12 kB\n")
	for key, want := range map[string]int64{"inactive_file": 7, "oom_kill": 2, "VmRSS:": 12 << 10} {
		if got, ok := Keyed(file, key); !ok || got != want {
			t.Errorf("%s = %d, %v; want %d", key, got, ok, want)
		}
	}
	if got, ok := Keyed(file, "active_file"); ok {
		t.Errorf("a missing key gave %d", got)
	}
}

func TestCPUsAreReadOneByOne(t *testing.T) {
	file := []byte("cpu  9 9 9 9 9 9 9 9\ncpu0 0 0 0 0 0 0 0 0\ncpu1 1 2 3 1000 1000 4 5 6 0 0\nintr 1\n")
	got := map[int]CPUTimes{}
	ParseCPUs(file, func(cpu int, times CPUTimes) { got[cpu] = times })
	if len(got) != 1 || got[1] != (CPUTimes{Busy: 150e6, Stolen: 60e6}) {
		t.Errorf("got %v; want only processor 1, busy for 150 ms with 60 ms stolen", got)
	}
}

func TestEachDiskByteCountsOnce(t *testing.T) {
	root := testenv.Tree(t.TempDir(), map[string]string{
		"sys/block/sda/sda1/partition": "1\n", "sys/block/nvme0n1/hidden": "0\n", "sys/block/nvme0c0n1/hidden": "1\n",
		"sys/block/dm-0/slaves/sda1": "", "sys/block/md0/slaves/sda": "", "sys/block/loop0/size": "0", "sys/block/zram0/size": "0",
	})
	if got, want := PhysicalDisks(root), []string{"nvme0n1", "sda"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte("7 (a) S 1 7 7 0 -1 0 11 12 13 14 150 50 7 3 20 0 4 0 999 1000 25 0\n"))
	f.Add([]byte("VmRSS: 99999999999999999999 kB\nVmRSS:"))
	f.Add([]byte("some avg10=0 total=12\n eth0: 1 2 3 4 5 6 7 8 9\ncpu0 1 2 3 4 5 6 7 8"))
	f.Fuzz(func(t *testing.T, data []byte) {
		ParseStat(data)
		ParseStatm(data)
		ParsePressure(data)
		ParseLoad(data)
		ParseCPUs(data, func(int, CPUTimes) {})
		ParseRank(data)
		ParseStatus(data)
		parseName(data)
		ParseDiskstats(data, func([]byte, DiskTraffic) {})
		ParseNetDev(data, func([]byte, int64, int64) {})
		if n, ok := Keyed(data, "VmRSS:"); ok && n < 0 {
			t.Errorf("Keyed gave %d", n)
		}
	})
}

func TestCounterIgnoresThePastOfItsSources(t *testing.T) {
	var c Counter[string]
	for i, round := range []struct {
		values map[string]int64
		want   int64
	}{
		{map[string]int64{"a": 1000}, 0},
		{map[string]int64{"a": 1005, "b": 9000}, 5}, // b joins.
		{map[string]int64{"b": 9002}, 7},            // a leaves.
		{nil, 7},                                    // Nothing could be read.
		{map[string]int64{"a": 5000, "b": 9003}, 8}, // a comes back.
		{map[string]int64{"a": 1, "b": 9003}, 8},    // a is reset.
		{map[string]int64{"a": 3, "b": 9003}, 10},
	} {
		for source, value := range round.values {
			c.Add(source, value)
		}
		if got, ok := c.Total(); got != round.want || ok != (round.values != nil) {
			t.Errorf("round %d: got %d, %t; want %d", i, got, ok, round.want)
		}
	}
}

func TestRank(t *testing.T) {
	for environ, want := range map[string]int{
		"A=b\x00RANK=0\x00WORLD_SIZE=2\x00":     0,
		"LOCAL_RANK=1\x00RANK=5\x00":            5,
		"SLURM_PROCID=1\x00RANK=6\x00":          6,
		"OMPI_COMM_WORLD_RANK=3":                3,
		"SLURM_PROCID=0\x00SLURM_NTASKS=4\x00":  0,
		"SLURM_PROCID=0\x00":                    Absent,
		"RANK=0\x00WORLD_SIZE=1\x00":            Absent,
		"RANK=-1\x00":                           Absent,
		"RANK=captain\x00NOTE=has RANK=2 in it": Absent,
	} {
		got, ok := ParseRank([]byte(environ))
		if ok != (want != Absent) || (ok && got != want) {
			t.Errorf("%q: got %d, %t; want %d", environ, got, ok, want)
		}
	}
}
