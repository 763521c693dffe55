package gate

import (
	"strings"
	"testing"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// An edit turns the healthy run into another.
type edit func(*profile.Run)

// runs returns one run for each edit. The healthy run has 100 good requests, at
// 100 tokens a second and with a TTFT of 5 ms, in 100 MiB.
func runs(edits ...edit) (out []*profile.Run) {
	for _, change := range edits {
		rate := 100.0
		peak := int64(100 << 20)
		run := &profile.Run{
			Total:  profile.Group{WallS: 10, Memory: profile.Memory{RSSPeakBytes: &peak}},
			Groups: map[string]*profile.Group{},
			Throughput: &profile.Throughput{
				Requests: profile.Requests{OK: 100}, OutputTokensPerS: &rate,
				TTFTMS: &profile.Dist{P50: 5, P99: 5}, ITLMS: &profile.Dist{P50: 0.2},
			},
		}
		change(run)
		out = append(out, run)
	}
	return out
}

func healthy(*profile.Run)       {}
func slowTail(r *profile.Run)    { r.Throughput.TTFTMS.P99 = 304 }
func notStreamed(r *profile.Run) { r.Throughput.TTFTMS = nil }
func noRequests(r *profile.Run)  { r.Throughput = nil }
func noMemory(r *profile.Run)    { r.Total.Memory = profile.Memory{} }
func widerGaps(r *profile.Run)   { r.Throughput.ITLMS.P50 = 0.9 }
func stalls(r *profile.Run)      { r.Throughput.Stalls = 3 }

func ending(n profile.Requests) edit { return func(r *profile.Run) { r.Throughput.Requests = n } }
func failing(n int64) edit           { return ending(profile.Requests{OK: 100 - n, Failed: n}) }
func rate(v float64) edit            { return func(r *profile.Run) { r.Throughput.OutputTokensPerS = &v } }

func group(name string, wall, rate float64) edit {
	return func(r *profile.Run) { r.Groups[name] = &profile.Group{WallS: wall, TokensPerS: &rate} }
}

func lasting(seconds float64) edit {
	return func(r *profile.Run) {
		noRequests(r)
		r.Total.WallS = seconds
	}
}

func TestVerdicts(t *testing.T) {
	one := runs(healthy)
	for name, c := range map[string]struct {
		limits     string
		base, next []*profile.Run
		// Each is part of the only line of its kind, or empty if there must be none.
		regression, unjudged, note string
	}{
		"unchanged":                 {limits: "0%,ttft_p99=0%,errors=0%", base: one, next: one},
		"exactly the limit":         {limits: "5%", base: one, next: runs(rate(95))},
		"slower":                    {limits: "5%", base: one, next: runs(rate(94)), regression: "tokens_per_s of total changed by -6.0%"},
		"stopped":                   {limits: "5%", base: one, next: runs(rate(0)), regression: "-100.0%"},
		"a looser limit of its own": {limits: "5%,tokens_per_s=10%", base: one, next: runs(rate(94))},
		"slower, but noisy":         {limits: "5%", base: one, next: runs(rate(50), rate(60), rate(101)), note: "vary too much"},
		"longer, with no tokens":    {limits: "5%", base: runs(lasting(10)), next: runs(lasting(11)), regression: "wall_s of total"},

		"half fail":                  {limits: "5%", base: one, next: runs(failing(50)), regression: "errors rose from 0% to 50.0% of the requests (50 of 100)"},
		"half fail, latency named":   {limits: "ttft_p99=10%,itl_p50=900%", base: one, next: runs(failing(50)), regression: "limit of 10 points"},
		"errors at their limit":      {limits: "errors=1%", base: runs(failing(6)), next: runs(failing(7))},
		"errors over their limit":    {limits: "50%,errors=1%", base: one, next: runs(failing(2)), regression: "errors rose"},
		"fewer errors":               {limits: "errors=0%", base: runs(failing(50)), next: one},
		"one run in three fails":     {limits: "5%", base: one, next: runs(healthy, healthy, failing(100)), regression: "100 of 300"},
		"errors new with requests":   {limits: "5%", base: runs(noRequests), next: runs(failing(50)), regression: "errors rose"},
		"half are empty":             {limits: "errors=1%", base: one, next: runs(ending(profile.Requests{OK: 50, Empty: 50})), regression: "empty rose"},
		"half give up":               {limits: "5%", base: one, next: runs(ending(profile.Requests{OK: 50, Cancelled: 50})), regression: "cancelled rose"},
		"half hang":                  {limits: "5%", base: one, next: runs(ending(profile.Requests{OK: 50, Open: 50})), regression: "unfinished rose"},
		"two give up":                {limits: "1%", base: one, next: runs(ending(profile.Requests{OK: 98, Cancelled: 2})), note: "rule out chance"},
		"two give up, and are named": {limits: "cancelled=1%", base: one, next: runs(ending(profile.Requests{OK: 98, Cancelled: 2})), regression: "cancelled rose"},

		"a tail, named":      {limits: "ttft_p99=10%", base: one, next: runs(slowTail), regression: "from 5.00 ms to 304 ms"},
		"a tail, not named":  {limits: "5%", base: one, next: runs(slowTail), note: "as in ttft_p99_ms=10%"},
		"under a ms":         {limits: "5%", base: one, next: runs(widerGaps)},
		"under a ms, named":  {limits: "itl_p50=5%", base: one, next: runs(widerGaps), regression: "+350.0%"},
		"a rise from zero":   {limits: "stalls=10%", base: one, next: runs(stalls), regression: "from 0 to 3"},
		"a group":            {limits: "5%", base: runs(group("a", 5, 10)), next: runs(group("a", 5, 9)), regression: "tokens_per_s of a"},
		"a brief group":      {limits: "5%", base: runs(group("a", 0.1, 10)), next: runs(group("a", 0.1, 5))},
		"a brief one, named": {limits: "a/b=c/tokens_per_s=5%", base: runs(group("a/b=c", 0.1, 10)), next: runs(group("a/b=c", 0.1, 5)), regression: "-50.0%"},

		"absent on both sides":    {limits: "tpot_p99=10%", base: one, next: one, unjudged: "not measured in either side"},
		"absent in the base":      {limits: "ttft_p99=10%", base: runs(notStreamed), next: one, unjudged: "not measured in the base"},
		"absent in one new run":   {limits: "ttft_p99=10%", base: one, next: runs(healthy, notStreamed), unjudged: "only 1 of the 2"},
		"a misspelt group":        {limits: "decdoe/wall=10%", base: one, next: one, unjudged: "wall_s of decdoe"},
		"errors with no requests": {limits: "errors=1%", base: one, next: runs(noRequests), unjudged: "no requests in the new runs"},
		"no longer streamed":      {limits: "5%", base: one, next: runs(notStreamed), unjudged: "ttft_p50_ms of total"},
		"memory no longer read":   {limits: "5%", base: one, next: runs(noMemory), note: "rss_peak_bytes of total is not judged"},
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.Must(Parse(c.limits)).Judge(c.base, c.next)
			expect(t, "regressions", got.Regressions, c.regression)
			expect(t, "unjudged", got.Unjudged, c.unjudged)
			expect(t, "notes", got.Notes, c.note)
		})
	}
}

func expect(t *testing.T, what string, lines []string, part string) {
	t.Helper()
	if part == "" && len(lines) == 0 {
		return
	}
	if part == "" || len(lines) != 1 || !strings.Contains(lines[0], part) {
		t.Errorf("%s are %q, want %q", what, lines, part)
	}
}

func TestAnUnusableFigureIsNotJudged(t *testing.T) {
	for limits, want := range map[string]string{"wall=5%": "it would mislead", "5%": "no figure in common"} {
		g := testenv.Must(Parse(limits))
		g.Unusable = func(figures.Kind) string { return "it would mislead" }
		expect(t, limits, g.Judge(runs(healthy), runs(rate(1))).Unjudged, want)
	}
}

func TestBadLimits(t *testing.T) {
	for limits, want := range map[string]string{
		"":                           "such as 5%",
		"5":                          "such as 5%",
		"-5%":                        "such as 5%",
		"NaN%":                       "such as 5%",
		"Inf%":                       "such as 5%",
		"2,5%":                       "such as 5%",
		"5%,":                        "such as 5%",
		"ttft_p99":                   "such as 5%",
		"ttft_p99=500ms":             "such as 5%",
		"=5%":                        `no figure ""`,
		"tftt_p99=5%":                `no figure "tftt_p99"`,
		"decode/errors=5%":           `no figure "errors"`,
		"5%,6%":                      "second limit",
		"ttft_p99=5%,ttft_p99_ms=9%": "two limits",
	} {
		if _, err := Parse(limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v, want %q", limits, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("5%")
	f.Add(" ttft_p99 = 10 % , decode/tokens_per_s=2%,errors=0.5%")
	f.Fuzz(func(t *testing.T, limits string) {
		g, err := Parse(limits)
		if err != nil {
			return
		}
		if got := g.Judge(runs(healthy), runs(healthy)); got.Regressions != nil {
			t.Errorf("a run is worse than itself: %q", got.Regressions)
		}
	})
}
