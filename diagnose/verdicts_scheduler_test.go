package diagnose

import (
	"strings"
	"testing"
)

func TestQuotaIsNamedOnlyIfThePhaseHadIt(t *testing.T) {
	const throttled = `D.cpu.cores_mean=0.3 D.cpu.throttled_cores=1.7 D.cpu.throttled_period_share=0.92 `
	for host, want := range map[string]string{
		`host.cpu_limit_cores=0.3`: "the quota is 0.3 cores",
		`host.cpu_limit_cores=4`:   "it got 0.3 cores", // The quota was lifted later.
		`host.cpu_limit_cores=0.1`: "it got 0.3 cores", // It was tightened later.
	} {
		run := build(throttled + host)
		m := quota(&Subject{Run: run, Name: "decode", Group: run.Groups["decode"]})
		if m == nil || !strings.Contains(m.Detail, want) {
			t.Errorf("with %s: got %+v, want %q", host, m, want)
		}
	}
}
