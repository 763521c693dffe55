package sweep

import (
	"errors"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		name   string
		exit   profile.Exit
		ended  error
		log    string
		limit  int64
		status Status
		reason string
	}{
		{name: "a clean exit", ended: errExited, log: "out of memory, for a while", status: OK},
		{name: "an exit code", exit: profile.Exit{Code: 2}, ended: errExited, status: Failed, reason: "it exited with code 2"},
		{name: "a timeout", ended: errors.New("too slow"), status: Failed, reason: "too slow"},
		{
			name: "an allocation", exit: profile.Exit{Code: 134, Signal: "SIGABRT"}, ended: errExited, log: "private: std::bad_alloc",
			status: OutOfMemory, reason: "it was killed by SIGABRT; its log says: bad_alloc",
		},
		{name: "a peak over the limit", ended: errExited, limit: 512, status: OutOfMemory, reason: "1000 B is over the memory_limit of 512 B"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tr := &trial{Case: &Case{MemoryLimit: c.limit}, dir: t.TempDir()}
			testenv.Check(tr.prepare())
			defer tr.log.Close()
			testenv.Must(tr.log.WriteString(c.log))

			peak, rate := int64(1000), 5.0
			run := &profile.Run{Status: profile.StatusOK, Exit: &c.exit, DurationS: 1}
			run.Sampler.HzTarget = 50
			run.Total.Memory.RSSPeakBytes = &peak
			run.Groups = map[string]*profile.Group{"decode": {TokensPerS: &rate}}

			r := tr.judge(run, c.ended)
			if r.Status != c.status || r.Reason != c.reason || r.Figures["rss_peak_bytes"] != 1000 {
				t.Errorf("got %+v", r)
			}
			if _, hasRate := r.Figures["tokens_per_s"]; hasRate != (c.status == OK) {
				t.Errorf("a run that is %s has the figures %v", r.Status, r.Figures)
			}
		})
	}
}
