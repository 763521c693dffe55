package analyze

import (
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestCaveats(t *testing.T) {
	only := func(g profile.Group) map[string]*profile.Group { return map[string]*profile.Group{"g": &g} }
	samples := func(n int64) *profile.Dist { return &profile.Dist{Count: n} }
	unended := &profile.Throughput{}
	unended.Requests.Open = 2
	size := ptr(int64(1))
	nvml := []profile.Device{{Backend: "nvml"}}

	for name, c := range map[string]struct {
		run  profile.Run
		want string // part of the only note, or empty for none
	}{
		"open when killed":       {profile.Run{Status: profile.StatusInterrupted, Groups: only(profile.Group{Open: 1})}, ""},
		"open at Stop":           {profile.Run{Status: profile.StatusOK, Groups: only(profile.Group{Open: 1})}, "not in duration_ms: g"},
		"closed at Stop":         {profile.Run{Status: profile.StatusOK, Groups: only(profile.Group{})}, ""},
		"open while running":     {profile.Run{Status: profile.StatusRunning, Groups: only(profile.Group{Open: 1}), Throughput: unended}, ""},
		"requests left open":     {profile.Run{Status: profile.StatusFailed, Throughput: unended}, "2 requests had not ended"},
		"99 samples":             {profile.Run{Throughput: &profile.Throughput{TTFTMS: samples(99), ITLMS: samples(100)}}, "maximum for: ttft_ms"},
		"100 samples":            {profile.Run{Throughput: &profile.Throughput{TTFTMS: samples(100)}}, ""},
		"two phases":             {profile.Run{Groups: only(profile.Group{Count: 2, DurationMS: samples(2)})}, "some groups' duration_ms"},
		"one phase":              {profile.Run{Groups: only(profile.Group{Count: 1, DurationMS: samples(1)})}, ""},
		"brief on a card":        {profile.Run{Groups: only(profile.Group{WallS: 0.4, GPUs: []profile.GPU{{}}})}, "under half a second: g"},
		"long on a card":         {profile.Run{Groups: only(profile.Group{WallS: 0.6, GPUs: []profile.GPU{{}}})}, ""},
		"own GPU memory unknown": {profile.Run{Devices: nvml}, "own GPU memory is not known"},
		"own GPU memory known":   {profile.Run{Devices: nvml, Total: profile.Group{GPUs: []profile.GPU{{ProcessMemoryPeakBytes: size}}}}, ""},
		"no GPU baseline":        {profile.Run{Total: profile.Group{GPUs: []profile.GPU{{MemoryPeakBytes: size}}}}, "rise in GPU memory"},
	} {
		t.Run(name, func(t *testing.T) {
			notes := caveats(&c.run)
			if len(notes) != min(len(c.want), 1) {
				t.Fatalf("got %q", notes)
			}
			if c.want != "" {
				testenv.Mentions(t, notes, c.want)
			}
		})
	}
}
