package main

import (
	"fmt"
	"runtime"
	"sync"
	"time"
)

// many goroutines stand for a busy server.
const many = 64

// A cost is that of one call.
type cost struct {
	nanoseconds float64 // of the whole process's CPU time
	allocations float64
}

// measure turns a call on, makes it for one turn on that many goroutines, and turns
// it off. Only one call is ever on, so none pays for another's background work.
func (c call) measure(goroutines int) cost {
	// By default a turn is a second. That spans a whole cycle of a profile's recording,
	// so this background work is counted.
	turn := *length / 4
	newLoop, stop := c.start()
	defer stop()
	loops := make([]loop, goroutines)
	for i := range loops {
		loops[i] = newLoop(i)
	}
	runFor(loops, turn/10) // This warms it up, and takes the first phases' readings.

	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := cpuTime()
	made := float64(runFor(loops, turn))
	spent := cpuTime() - began
	runtime.ReadMemStats(&after)
	return cost{nanoseconds: float64(spent) / made, allocations: float64(after.Mallocs-before.Mallocs) / made}
}

// runFor runs each loop on a goroutine for that long, and returns how many calls they made.
func runFor(loops []loop, d time.Duration) int {
	const batch = 512 // So many are done between two looks at the clock.
	deadline := time.Now().Add(d)
	made := make([]int, len(loops))
	var all sync.WaitGroup
	for i, run := range loops {
		all.Go(func() {
			for made[i] == 0 || time.Now().Before(deadline) {
				run(batch)
				made[i] += batch
			}
		})
	}
	all.Wait()
	total := 0
	for _, n := range made {
		total += n
	}
	return total
}

// A goal is that one of scope's calls costs less than a peer's.
type goal struct {
	ours, peer call
	goroutines int
}

var goals = []goal{
	{token, histogram, 1},
	{token, histogram, many},
	{phase, region, 1},
	{phase, span, many},
	{request, requestSpan, 1},
	{request, requestSpan, many},
}

// printGoals measures the two sides of each goal by turns, because the speed of a
// shared machine drifts.
func printGoals() {
	printHeader("scope's call", "should cost less than", "goroutines", "its cost, as a share of that", "met")
	for _, g := range goals {
		var ratios []float64
		for range *rounds {
			ratios = append(ratios, g.ours.measure(g.goroutines).nanoseconds/g.peer.measure(g.goroutines).nanoseconds)
		}
		met := "yes"
		if median(ratios) >= 1 {
			met = "**no**"
		}
		fmt.Printf("| %s | %s | %d | %.2f | %s |\n", g.ours.name, g.peer.name, g.goroutines, median(ratios), met)
	}
}

func printCalls() {
	printHeader("CPU time of a call, in ns", "1 goroutine", fmt.Sprint(many, " goroutines"), "allocations")
	for _, c := range calls {
		var alone, crowded, allocations []float64
		for range *rounds {
			one := c.measure(1)
			alone = append(alone, one.nanoseconds)
			allocations = append(allocations, one.allocations)
			crowded = append(crowded, c.measure(many).nanoseconds)
		}
		fmt.Printf("| %s | %.0f | %.0f | %.0f |\n", c.name, median(alone), median(crowded), median(allocations))
	}
}
