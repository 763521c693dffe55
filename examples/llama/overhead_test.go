package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/scope/scope"
	engines "github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
)

// Each iteration is a pair: a second of decoding with a profile and one without,
// in random order. The metrics are the slowdown in percent, and its 95% interval.
//
//	go test -run '^$' -bench Overhead -benchtime 100x -timeout 1h
func BenchmarkOverhead(b *testing.B) {
	lib := testenv.LlamaLib(b)
	model := cmp.Or(os.Getenv("SCOPE_TEST_MODEL"), engines.Model(b, fakemodel.Medium))
	for _, threads := range slices.Compact([]int{max(runtime.NumCPU()-1, 1), runtime.NumCPU()}) {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			e := testenv.Must(loadEngine(settings{lib: lib, model: model, threads: threads}))
			defer e.close()
			decodeFor(e, "", 4)
			tokens := max(int(4/decodeFor(e, "", 4)), 1)
			random := rand.New(rand.NewPCG(1, 2))
			var slowdowns []float64
			for b.Loop() {
				dirs := [2]string{"", b.TempDir()} // An empty name switches the profile off.
				var took [2]float64
				first := random.IntN(2)
				took[first] = decodeFor(e, dirs[first], tokens)
				took[1-first] = decodeFor(e, dirs[1-first], tokens)
				slowdowns = append(slowdowns, 100*(took[1]/took[0]-1))
			}
			// The median, with the interval that its rank gives: a shared machine has outliers.
			slices.Sort(slowdowns)
			n := len(slowdowns)
			rank := max(int(float64(n)/2-0.98*math.Sqrt(float64(n)))-1, 0)
			b.ReportMetric((slowdowns[(n-1)/2]+slowdowns[n/2])/2, "%slower")
			b.ReportMetric(slowdowns[rank], "%low")
			b.ReportMetric(slowdowns[n-1-rank], "%high")
		})
	}
}

// decodeFor returns the seconds that so many tokens take, each timed.
// Start's own work is over before the clock starts.
func decodeFor(e *engine, dir string, tokens int) float64 {
	p := scope.Start(dir)
	defer p.Stop()
	for began := time.Now(); dir != "" && time.Since(began) < 1100*time.Millisecond; { // the sampler's first second costs more
		testenv.Must(e.step(testenv.Must(e.begin("Once"))...))
	}
	token := testenv.Must(e.step(testenv.Must(e.begin("Once upon"))...))
	token = testenv.Must(e.step(token))
	start := time.Now()
	timer := p.NewTokenTimer()
	defer timer.End()
	defer p.Phase("decode").End()
	for range tokens {
		token = testenv.Must(e.step(token))
		timer.Token()
	}
	return time.Since(start).Seconds()
}
