package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/scope/scope"
)

// fill reaches the caps on groups, listed phases and labels, so that a longer run has no more for Stop to do.
func fill() {
	for i := range 5000 {
		span, timer := scope.Phase(fmt.Sprint("group-", i%600), scope.Meta("number", i)), scope.NewTokenTimer()
		timer.SetLabel(fmt.Sprint("label-", i%100))
		tokens(timer)(100)
		timer.End()
		span.End()
	}
	time.Sleep(*length / 2)
}

// crowd has each reading count toward every group.
func crowd() {
	for i := range 32 {
		scope.Gauge(fmt.Sprint("gauge-", i), func() float64 { return float64(time.Now().UnixNano() % 1000) })
	}
	for i := range 600 {
		scope.Phase(fmt.Sprint("group-", i))
	}
	fill()
}

func printLifecycle() {
	rows := []struct {
		name  string
		work  func()
		times []float64
	}{
		{name: "`Start`, with no card"},
		{name: "`Stop`", work: func() { time.Sleep(*length / 10) }},
		{name: "`Stop`, with the caps on groups, listed phases and labels reached", work: fill},
		{name: "the same with 32 gauges, and all 512 groups open at once", work: crowd},
	}
	timed := func(row int, f func()) {
		began := time.Now()
		f()
		rows[row].times = append(rows[row].times, time.Since(began).Seconds()*1e3)
	}
	for range *rounds {
		for i := 1; i < len(rows); i++ {
			dir, remove := tempDir()
			var p *scope.Profile
			timed(0, func() { p = scope.Start(dir) })
			rows[i].work()
			timed(i, func() { check(p.Stop()) })
			remove()
		}
	}
	fmt.Print("| time, in ms | median | longest |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Printf("| %s | %.1f | %.1f |\n", r.name, median(r.times), slices.Max(r.times))
	}
}
