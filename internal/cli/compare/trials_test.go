package compare

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
)

var runsASide = flag.Int("runs", 20, "how many runs each side of BenchmarkGate has")

// decode profiles 40 tokens, each a product with so many rows of weights.
func decode(dir string, weights []float32, rows int) {
	const width = 1024
	p := scope.Start(dir, scope.WithWindow("", 1, 1))
	var out [width]float32
	for _, tokens := range []int{5, 40} {
		timer := p.NewTokenTimer()
		for range tokens {
			for row := range rows {
				var sum float32
				for i, w := range weights[row*width : (row+1)*width] {
					sum += w * out[i]
				}
				out[row%width] = sum
			}
			timer.Token()
		}
		timer.End()
	}
	testenv.Check(p.Stop())
}

// Each iteration takes real runs of three sides in turn: a base, the same
// again, and one with 15% more work. The metrics count the gates that failed.
func BenchmarkGate(b *testing.B) {
	weights := make([]float32, 2300*1024)
	for i := range weights {
		weights[i] = 1
	}
	failed := map[string]float64{}
	for b.Loop() {
		dir := b.TempDir()
		for i := range *runsASide {
			for side, rows := range map[string]int{"base": 2000, "unchanged": 2000, "slower": 2300} { // in random order
				decode(filepath.Join(dir, side, fmt.Sprint(i)), weights, rows)
			}
		}
		read := func(side string) *Side { return testenv.Must(Read(filepath.Join(dir, side), replay.Range{})) }
		for _, side := range []string{"unchanged", "slower"} {
			c := gated(read("base"), read(side))
			failed[side] += float64(min(len(c.Regressions), 1))
		}
	}
	for side, n := range failed {
		b.ReportMetric(n, side+"-failed")
	}
}
