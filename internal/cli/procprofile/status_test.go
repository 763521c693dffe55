package procprofile

import (
	"testing"

	"github.com/scope/scope/profile"
)

func TestStatusGivesRatesSinceTheLastSnapshot(t *testing.T) {
	snapshot := func(seconds, cpu float64, tokens int64) *profile.Run {
		run := &profile.Run{DurationS: seconds, Groups: map[string]*profile.Group{"load": {}, "decode": {Open: 1}}}
		run.Total.CPU.Seconds = &cpu
		run.Throughput = &profile.Throughput{}
		run.Throughput.OutputTokens = tokens
		return run
	}
	got := status(snapshot(60, 10, 1000), snapshot(62, 13, 1500))
	if want := "scope 1m2s | decode | 250 tokens/s | 1.5 cores"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
