package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/profile"
)

func passed(checks []check) (names []string) {
	for _, item := range items(checks) {
		if item.OK {
			names = append(names, item.Name)
		}
	}
	return names
}

func TestOnlyWhatTheRunHoldsPasses(t *testing.T) {
	run := &profile.Run{}
	if got := passed(slices.Concat(hostChecks(run), gpuChecks(run))); got != nil {
		t.Errorf("an empty run passes %q", got)
	}

	run.Host.OS = "linux"
	run.Total.Memory.RSSPeakBytes = new(int64)
	run.Total.Pressure.CPUShare = new(float64) // a measured zero counts
	run.Notes = []string{"this kernel keeps no high-water mark"}
	run.Devices = []profile.Device{{Name: "A", Backend: "nvidia-smi"}}
	run.Total.GPUs = []profile.GPU{{EnergyJ: new(float64), OtherProcessesPeak: new(int64)}}
	got := passed(slices.Concat(hostChecks(run), gpuChecks(run)))
	if want := []string{"/proc", "cgroup", "pressure", "GPU back end", "GPU energy"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMissingGPUSaysWhy(t *testing.T) {
	run := &profile.Run{Notes: []string{"other", "no GPU figures: the driver is too old"}}
	if got := items(gpuChecks(run))[0].Detail; !strings.HasSuffix(got, "amdgpu; the driver is too old") {
		t.Errorf("got %q", got)
	}
}

func TestQuietMachine(t *testing.T) {
	for _, c := range []struct {
		cores          int64
		others, stolen float64
		want           bool
	}{
		{cores: 1, others: 0.15, want: true},
		{cores: 1, others: 0.15, stolen: 0.1, want: false},
		{cores: 64, others: 6, want: true},
		{cores: 64, others: 7, want: false},
	} {
		run := &profile.Run{}
		run.Host.CPUCount = &c.cores
		run.Total.CPU.OtherCores = &c.others
		run.Total.CPU.StolenCores = &c.stolen
		if got := quietCheck(run); got.ok != c.want {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
	if quietCheck(&profile.Run{}).ok {
		t.Error("a machine that could not be read passes as quiet")
	}
}
