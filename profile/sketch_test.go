package profile

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQuantilesWithinOnePercent(t *testing.T) {
	shapes := map[string]func(*rand.Rand) int64{
		"uniform":      func(r *rand.Rand) int64 { return r.Int64N(1e8) },
		"log-normal":   func(r *rand.Rand) int64 { return int64(math.Exp(16 + 2*r.NormFloat64())) },
		"tiny":         func(r *rand.Rand) int64 { return r.Int64N(200) },
		"two humps":    func(r *rand.Rand) int64 { return []int64{2e7, 3e9}[r.IntN(20)/19] + r.Int64N(1e6) },
		"every size":   func(r *rand.Rand) int64 { return r.Int64() >> r.IntN(63) },
		"bucket edges": func(r *rand.Rand) int64 { return 1<<r.IntN(40) - r.Int64N(2) },
	}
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
	if s.Add(); s.Dist() != nil {
		t.Errorf("Dist() = %+v, want nil", s.Dist())
	}
}
