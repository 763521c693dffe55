package main

import (
	_ "embed" // for the psutil loop
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

//go:embed psutil_loop.py
var psutilLoop string

const (
	hz, slowEvery = 50, 25
	// settle leaves each loop's start out.
	settle = 1500 * time.Millisecond
)

var loops = map[string]func(){
	"ticker": func() { go every(func(int) {}) },
	"scope":  func() { cleanUp = profiling() },
	// It reads those of scope's values that it has, at scope's rates, and stores none.
	"gopsutil": func() {
		p := must(process.NewProcess(int32(os.Getpid())))
		go every(func(tick int) {
			must(p.MemoryInfoEx())
			must(p.Times())
			must(p.PageFaults())
			must(p.IOCounters())
			must(p.NumCtxSwitches())
			if tick%slowEvery == 0 {
				must(p.NumThreads())
				must(mem.VirtualMemory())
				must(cpu.Times(true))
				must(load.Avg())
				must(disk.IOCounters())
				must(net.IOCounters(true))
			}
		})
	},
	// It reads only memory, CPU time and faults.
	"least": func() {
		p := must(process.NewProcess(int32(os.Getpid())))
		go every(func(int) {
			must(p.MemoryInfo())
			must(p.Times())
			must(p.PageFaults())
		})
	},
}

var cleanUp = func() {}

func every(tick func(int)) {
	ticker := time.NewTicker(time.Second / hz)
	for n := 0; ; n++ {
		<-ticker.C
		tick(n)
	}
}

// runLoop prints the share of a core that a loop takes in a process that does nothing else.
func runLoop(name string) {
	loops[name]()
	defer cleanUp()
	time.Sleep(settle)
	before, start := cpuTime(), time.Now()
	time.Sleep(*length)
	fmt.Println(float64(cpuTime()-before) / float64(time.Since(start)))
}

func printLoops() {
	self := func(name string) []string {
		return []string{must(os.Executable()), "-child", name, "-length", length.String()}
	}
	rows := []struct {
		name           string
		command        []string
		shares, ratios []float64
	}{
		{name: "an empty ticker", command: self("ticker")},
		{name: "**scope**, with its recording", command: self("scope")},
		{name: "gopsutil, the same values", command: self("gopsutil")},
		{name: "gopsutil, only memory, CPU time and faults", command: self("least")},
		{name: "psutil, the same values", command: []string{*python, "-c", psutilLoop, fmt.Sprint(length.Seconds())}},
	}
	if exec.Command(*python, "-c", "import psutil").Run() != nil {
		log.Printf("%s has no psutil", *python)
		rows = rows[:len(rows)-1]
	}
	for round := range *rounds {
		for i := range rows {
			r := &rows[i]
			var share float64
			must(fmt.Sscan(string(must(exec.Command(r.command[0], r.command[1:]...).Output())), &share))
			r.shares = append(r.shares, share)
			r.ratios = append(r.ratios, share/rows[0].shares[round])
		}
	}
	fmt.Print("| sampling at 50 Hz | share of a core | in empty tickers |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Printf("| %s | %.2f%% | %.2f |\n", r.name, 100*median(r.shares), median(r.ratios))
	}
}
