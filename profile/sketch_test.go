package profile

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// shapes draw durations from distributions that strain a sketch in different ways.
var shapes = map[string]func(*rand.Rand) int64{
	"uniform":      func(r *rand.Rand) int64 { return r.Int64N(1e8) },
	"log-normal":   func(r *rand.Rand) int64 { return int64(math.Exp(16 + 2*r.NormFloat64())) },
	"tiny":         func(r *rand.Rand) int64 { return r.Int64N(200) },
	"two humps":    func(r *rand.Rand) int64 { return []int64{2e7, 3e9}[r.IntN(20)/19] + r.Int64N(1e6) },
	"every size":   func(r *rand.Rand) int64 { return r.Int64() >> r.IntN(63) },
	"bucket edges": func(r *rand.Rand) int64 { return 1<<r.IntN(40) - r.Int64N(2) },
}

func TestQuantilesWithinOnePercent(t *testing.T) {
	for name, draw := range shapes {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(40) {
				random := rand.New(rand.NewPCG(seed, 1))
				values := make([]int64, 1+random.IntN(1<<random.IntN(13)))
				var parts [3]Sketch
				for i := range values {
					values[i] = draw(random)
					parts[random.IntN(3)].Add(values[i])
				}
				var merged Sketch
				for _, part := range parts {
					merged.Merge(throughJSON(t, part))
				}
				compareWithExact(t, merged.Dist(), values)
			}
		})
	}
}

func throughJSON(t *testing.T, s Sketch) (out *Sketch) {
	t.Helper()
	data, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func compareWithExact(t *testing.T, d *Dist, values []int64) {
	t.Helper()
	slices.Sort(values)
	n := len(values)
	for percent, got := range map[int]float64{50: d.P50, 90: d.P90, 95: d.P95, 99: d.P99} {
		want := float64(values[(n*percent+99)/100-1]) / 1e6
		if math.Abs(got-want) > 0.01*want {
			t.Fatalf("p%d of %d values = %v, want %v within 1%%", percent, n, got, want)
		}
	}
	var mean float64
	for _, v := range values {
		mean += float64(v) / 1e6 / float64(n)
	}
	if d.Count != int64(n) || d.Min != float64(values[0])/1e6 || d.Max != float64(values[n-1])/1e6 || math.Abs(d.Mean-mean) > 1e-9*mean {
		t.Fatalf("got %+v, want %d values from %d to %d ns with mean %v ms", d, n, values[0], values[n-1], mean)
	}
}

func TestEmptySketchHasNoDist(t *testing.T) {
	var s Sketch
	s.Add()
	if s.Dist() != nil {
		t.Errorf("Dist() = %+v, want nil", s.Dist())
	}
}

// countUpTo counts the values that are no greater than limit.
func countUpTo(values []int64, limit float64) (n int64) {
	for _, v := range values {
		if float64(v) <= limit {
			n++
		}
	}
	return n
}

func TestAtMostAddsUpAndIsWithinOnePercent(t *testing.T) {
	for name, draw := range shapes {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(7, 8))
			for range 200 {
				values := make([]int64, 1+random.IntN(20))
				var parts [3]Sketch
				var whole Sketch
				for i := range values {
					values[i] = draw(random)
					parts[random.IntN(3)].Add(values[i])
					whole.Add(values[i])
				}
				// The limits that matter are those close to a value.
				for _, v := range values {
					limit := v - int64(float64(v)*0.02*random.Float64()) + random.Int64N(2)*min(v/100, math.MaxInt64-v)
					got := whole.AtMost(limit)
					sum := parts[0].AtMost(limit) + parts[1].AtMost(limit) + parts[2].AtMost(limit)
					least := countUpTo(values, float64(limit)*0.99)
					most := countUpTo(values, float64(limit)*1.01)
					if got != sum || got < least || got > most {
						t.Fatalf("AtMost(%d) of %v = %d, and %d over its parts; want %d to %d", limit, values, got, sum, least, most)
					}
				}
			}
		})
	}
}

func TestAtMostAtTheEnds(t *testing.T) {
	var s Sketch
	s.Add(-5, 0, 99_900_000, 300e6)
	for limit, want := range map[int64]int64{-1: 0, 0: 2, 100e6: 3, math.MaxInt64: 4} {
		if got := s.AtMost(limit); got != want {
			t.Errorf("AtMost(%d) = %d, want %d", limit, got, want)
		}
	}
}

func TestStoredFormOfASketch(t *testing.T) {
	var s Sketch
	s.Add(0, 1, 3, 3)
	// One nanosecond opens page 1, at bucket 64. Three is halfway through page 2, at bucket 160.
	const want = `{"sum":7,"min":0,"max":3,"buckets":"0 1 64 1 96 2"}`
	got, err := json.Marshal(s)
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestDamagedSketchesAreRefused(t *testing.T) {
	for name, stored := range map[string]string{
		"a key in another case":  `{"Buckets":"1 1"}`,
		"a minimum over maximum": `{"min":2,"max":1,"buckets":""}`,
		"a negative sum":         `{"sum":-1,"buckets":""}`,
		"a missing count":        `{"buckets":"1"}`,
		"a count of zero":        `{"buckets":"1 0"}`,
		"a bucket past the last": `{"buckets":"4159 1 1 1"}`,
		"a step back":            `{"buckets":"5 1 -1 1"}`,
		"a word":                 `{"buckets":"one 1"}`,
	} {
		if err := json.Unmarshal([]byte(stored), new(Sketch)); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
