package figures

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func pointer[T any](v T) *T { return &v }

// dist has a different value for each statistic, counting up from first.
func dist(first float64) *profile.Dist {
	return &profile.Dist{P50: first, P90: first + 1, P95: first + 2, P99: first + 3, Max: first + 4, Mean: first + 5}
}

func TestEachNameReadsItsOwnField(t *testing.T) {
	run := &profile.Run{
		Throughput: &profile.Throughput{
			Requests: profile.Requests{OK: 10, Failed: 5, Empty: 3, Cancelled: 2, Open: 5, Warmup: 99},
			WallS:    4, Stalls: 7, OutputTokensPerS: pointer(1.0), DecodeTokensPerS: pointer(2.0),
			Goodput: &profile.Goodput{RequestsPerS: 3},
			TTFTMS:  dist(10), ITLMS: dist(20), LatencyMS: dist(30), TPOTMS: dist(40),
			TTFOMS: dist(50), QueueMS: dist(60), PrefillMS: dist(70), AddedMS: dist(80),
		},
		Total: profile.Group{
			WallS:  9,
			Memory: profile.Memory{RSSPeakBytes: pointer[int64](100), HeapPeakBytes: pointer[int64](101)},
			GPUs: []profile.GPU{
				{MemoryPeakBytes: pointer[int64](200), EnergyJ: pointer(30.0)},
				{MemoryPeakBytes: pointer[int64](300), EnergyJ: pointer(12.0)},
			},
		},
	}
	for name, want := range map[string]float64{
		"tokens_per_s": 1, "decode_tokens_per_s": 2, "goodput": 3, "requests_per_s": 2.5, "stalls": 7,
		"ttft_p50": 10, "itl_p90": 21, "latency_p95": 32, "tpot_p99_ms": 43, "ttfo_max": 54,
		"queue_mean": 65, "prefill_p50": 70, "ADDED_P50": 80,
		"errors": 0.25, "empty": 0.15, "cancelled": 0.1, "unfinished": 0.2,
		"wall": 9, "rss_peak": 100, "heap_peak_bytes": 101, "gpu_memory_peak": 300, "gpu_energy": 42,
	} {
		kind := testenv.Must(Lookup(profile.TotalName, name))
		testenv.Near(t, name, kind.Of(run, &run.Total), want, 1e-12)
	}
}

func TestWhatWasNotMeasuredIsAbsent(t *testing.T) {
	run := &profile.Run{Total: profile.Group{GPUs: []profile.GPU{{EnergyJ: pointer(1.0)}, {}}}}
	for _, kind := range all(profile.TotalName) {
		if kind.Name != "wall_s" {
			testenv.Absent(t, kind.Name, kind.Of(run, &run.Total))
		}
	}
}

func TestAFailedWindowHasNoRate(t *testing.T) {
	run := &profile.Run{Window: &profile.Window{}, Throughput: &profile.Throughput{OutputTokensPerS: pointer(1.0)}}
	testenv.Absent(t, "the rate", Named("tokens_per_s").Of(run, &run.Total))
}

func TestAnUnknownNameListsTheKnownOnes(t *testing.T) {
	for group, want := range map[string]string{profile.TotalName: "errors", "decode": "duration followed by _p50"} {
		_, err := Lookup(group, "ttft_p98")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("in %s: %v", group, err)
		}
	}
}

func TestValuesLeaveOutWhatCannotBeReal(t *testing.T) {
	var runs []*profile.Run
	for _, v := range []float64{0, 2, -1, math.NaN(), math.Inf(1), 1e-200} {
		runs = append(runs, &profile.Run{Total: profile.Group{WallS: v}})
	}
	if got := wall.Values(runs, profile.TotalName); !slices.Equal(got, []float64{0, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestChanceOfTwoFractions(t *testing.T) {
	// Pooled, the share is a half, so the standard error is sqrt(0.25 × 2/50) = 0.1.
	// The shares are 0.2 apart, and 4.55% of a normal distribution lies beyond 2 errors.
	testenv.Near(t, "p", pointer(Fraction{20, 50}.P(Fraction{30, 50})), 0.0455, 1e-4)
	testenv.Near(t, "p with no failure", pointer(Fraction{0, 5}.P(Fraction{0, 9})), 1, 0)
}

func TestGPUPeak(t *testing.T) {
	size := pointer[int64]
	known := profile.GPU{MemoryPeakBytes: size(30), ProcessMemoryPeakBytes: size(10)}
	for name, c := range map[string]struct {
		cards []profile.GPU
		want  float64
	}{
		"its own, beside another's card": {[]profile.GPU{known, {MemoryPeakBytes: size(40)}}, 10},
		"a driver that says 0":           {[]profile.GPU{{MemoryPeakBytes: size(40), ProcessMemoryPeakBytes: size(0)}}, 40},
		"unknown on its second card":     {[]profile.GPU{known, {MemoryPeakBytes: size(40), OwnProcessesPeak: size(1)}}, 40},
	} {
		testenv.Near(t, name, GPUPeak(&profile.Group{GPUs: c.cards}), c.want, 0)
	}
}
