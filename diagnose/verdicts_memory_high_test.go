package diagnose

import (
	"testing"

	"github.com/scope/scope/profile"
)

func TestMemoryHighComesBeforeAdviceOnThreads(t *testing.T) {
	value := func(v float64) *float64 { return &v }
	for name, c := range map[string]struct {
		eventsPerS, stalled *float64
		cores               float64
		want                string
	}{
		"busy with reclaim":        {value(50), value(0.05), 1, "memory_throttled"},
		"put to sleep":             {value(1), value(0.9), 0.05, "memory_throttled"},
		"a kernel without PSI":     {value(50), nil, 1, "memory_throttled"},
		"dropping cache for free":  {value(50), value(0.001), 1, "cpu_one_thread"},
		"over it now and then":     {value(1), value(0.05), 1, "cpu_one_thread"},
		"stalled for other causes": {value(0), value(0.5), 1, "cpu_one_thread"},
		"no such limit":            {nil, value(0.5), 1, "cpu_one_thread"},
	} {
		run := &profile.Run{Host: profile.Host{CPULimitCores: value(2)}}
		run.Total.WallS = 4
		run.Total.CPU.CoresMean = &c.cores
		run.Total.Memory.HighEventsPerS = c.eventsPerS
		run.Total.Pressure.MemoryShare = c.stalled
		Diagnose(run, Rules())
		if got := run.Diagnosis.Verdicts[profile.TotalName]; got.Cause != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
