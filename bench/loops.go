package main

import (
	_ "embed" // for the psutil loop
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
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
	// These are scope's default rates: cheap values at each tick, and dear ones twice a second.
	hz        = 50
	slowEvery = 25
	// settle is how long a sampler runs before it is measured, to leave its start out.
	settle = 1500 * time.Millisecond
)

// samplers start to sample this process in the background, each in its own way.
var samplers = map[string]func() (stop func()){
	"ticker":   func() func() { return everyTick(func(int) {}) },
	"scope":    startProfile,
	"gopsutil": sampleLikeScope,
	"least":    sampleTheLeast,
}

// sampleLikeScope has gopsutil read those of scope's values that it has, at scope's
// rates. It stores none of them.
func sampleLikeScope() (stop func()) {
	p := must(process.NewProcess(int32(os.Getpid())))
	return everyTick(func(tick int) {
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
}

// sampleTheLeast has gopsutil read only memory, CPU time and faults.
func sampleTheLeast() (stop func()) {
	p := must(process.NewProcess(int32(os.Getpid())))
	return everyTick(func(int) {
		must(p.MemoryInfo())
		must(p.Times())
		must(p.PageFaults())
	})
}

func everyTick(read func(tick int)) (stop func()) {
	ticker := time.NewTicker(time.Second / hz)
	go func() {
		for tick := 0; ; tick++ {
			<-ticker.C
			read(tick)
		}
	}()
	return ticker.Stop
}

// runSampler prints the share of a core that a sampler takes, in a process that does
// nothing else.
func runSampler(name string) {
	stop := samplers[name]()
	defer stop()
	time.Sleep(settle)
	before := cpuTime()
	began := time.Now()
	time.Sleep(*length)
	fmt.Println(float64(cpuTime()-before) / float64(time.Since(began)))
}

// printLoops runs each sampler in a process of its own, by turns.
func printLoops() {
	self := func(name string) []string {
		return []string{must(os.Executable()), "-child", name, "-length", length.String()}
	}
	type row struct {
		name           string
		command        []string
		shares, ratios []float64
	}
	ticker := &row{name: "an empty ticker", command: self("ticker")}
	rows := []*row{
		ticker,
		{name: "**scope**, with its recording", command: self("scope")},
		{name: "gopsutil, the same values", command: self("gopsutil")},
		{name: "gopsutil, only memory, CPU time and faults", command: self("least")},
	}
	if err := exec.Command(*python, "-c", "import psutil").Run(); err != nil {
		log.Printf("%s has no psutil", *python)
	} else {
		command := []string{*python, "-c", psutilLoop, fmt.Sprint(length.Seconds())}
		rows = append(rows, &row{name: "psutil, the same values", command: command})
	}

	for round := range *rounds {
		for _, r := range rows {
			out := must(exec.Command(r.command[0], r.command[1:]...).Output())
			share := must(strconv.ParseFloat(strings.TrimSpace(string(out)), 64))
			r.shares = append(r.shares, share)
			r.ratios = append(r.ratios, share/ticker.shares[round])
		}
	}
	printHeader("sampling at 50 Hz", "share of a core", "in empty tickers")
	for _, r := range rows {
		fmt.Printf("| %s | %.2f%% | %.2f |\n", r.name, 100*median(r.shares), median(r.ratios))
	}
}
