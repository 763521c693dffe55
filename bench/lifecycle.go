package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/scope/scope"
)

// reachCaps reaches the caps on groups, listed phases and labels. A longer run then
// has no more of those for Stop to write.
func reachCaps() {
	for i := range 5000 {
		span := scope.Phase(fmt.Sprint("group-", i%600), scope.Meta("number", i))
		timer := scope.NewTokenTimer()
		timer.SetLabel(fmt.Sprint("label-", i%100))
		tokens(timer)(100)
		timer.End()
		span.End()
	}
	time.Sleep(*length / 2)
}

// openEverything is the worst case, in which each reading counts toward every group.
func openEverything() {
	for i := range 32 {
		scope.Gauge(fmt.Sprint("gauge-", i), func() float64 { return float64(time.Now().UnixNano() % 1000) })
	}
	for i := range 600 {
		scope.Phase(fmt.Sprint("group-", i))
	}
	reachCaps()
}

// printLifecycle times Start, and Stop after runs of growing size.
func printLifecycle() {
	runs := []struct {
		name string
		work func()
	}{
		{"`Stop`", func() { time.Sleep(*length / 10) }},
		{"`Stop`, with the caps on groups, listed phases and labels reached", reachCaps},
		{"the same, with 32 gauges and all 512 groups open at once", openEverything},
	}
	var starts []float64
	stops := make([][]float64, len(runs))
	for range *rounds {
		for i, run := range runs {
			dir, remove := tempDir()
			var p *scope.Profile
			starts = append(starts, milliseconds(func() { p = scope.Start(dir) }))
			run.work()
			stops[i] = append(stops[i], milliseconds(func() { check(p.Stop()) }))
			remove()
		}
	}

	printRow := func(name string, times []float64) {
		fmt.Printf("| %s | %.1f | %.1f |\n", name, median(times), slices.Max(times))
	}
	printHeader("time, in ms", "median", "longest")
	printRow("`Start`, with no card", starts)
	for i, run := range runs {
		printRow(run.name, stops[i])
	}
}

func milliseconds(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds() * 1e3
}
