package main

import (
	"encoding/json"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/gpu"
	"github.com/scope/scope/profile"
)

// allocation is what the worker's job "allocate" takes.
const allocation = 4 << 30

// A reference is what nvidia-smi said in the middle of the matrix products.
type reference struct{ bytes, watts, mhz, utilization float64 }

func (c *checker) takeReference() reference {
	cells := c.askSMI("memory.used", "power.draw", "clocks.sm", "utilization.gpu")
	number := func(i int) float64 { return must(strconv.ParseFloat(cells[i], 64)) }
	return reference{bytes: number(0) * (1 << 20), watts: number(1), mhz: number(2), utilization: number(3) / 100}
}

func (c *checker) phase(job string) {
	defer scope.Phase(job).End()
	c.worker.do(job, c.length)
}

// checkLoads profiles four known loads, and checks their figures and verdicts.
func (c *checker) checkLoads() {
	p := scope.Start(c.out, scope.WithGPUs(c.uuid))
	c.phase("idle")
	c.phase("allocate")
	taken := make(chan reference, 1)
	time.AfterFunc(c.length/2, func() { taken <- c.takeReference() })
	c.phase("matmul")
	c.phase("tiny")
	check(p.Stop())

	run := p.Report()
	if len(run.Total.GPUs) == 0 {
		log.Fatalf("the card was not read:\n%v", run)
	}
	device := run.Devices[0]
	fmt.Printf("%s, driver %s, through %s\n", device.Name, device.Driver, device.Backend)
	want := <-taken
	c.checkFigures(run, want)

	// Dense products can rightly drive a card to its power cap.
	atCap := device.PowerLimitW != nil && want.watts >= *device.PowerLimitW*0.9
	cause := run.Diagnosis.Verdicts["matmul"].Cause
	c.report(cause == "gpu" || (cause == "gpu_throttled" && atCap), "matrix products: %s", cause)
	cause = run.Diagnosis.Verdicts["tiny"].Cause
	c.report(cause == "gpu_waits_for_host", "tiny kernels: %s", cause)
}

// cardIn returns the card's figures in a group. They are empty if it was not read.
func cardIn(run *profile.Run, group string) profile.GPU {
	if cards := run.Groups[group].GPUs; len(cards) > 0 {
		return cards[0]
	}
	return profile.GPU{}
}

func (c *checker) checkFigures(run *profile.Run, want reference) {
	matmul := cardIn(run, "matmul")
	near(c, "memory", matmul.MemoryPeakBytes, want.bytes, 0.02)
	near(c, "power", matmul.PowerMeanW, want.watts, 0.1)
	near(c, "clock", matmul.SMClockMeanMHz, want.mhz, 0.1)
	near(c, "utilization", matmul.UtilizationMean, want.utilization, 0.05)
	near(c, "4 GiB allocated", cardIn(run, "allocate").MemoryRiseBytes, allocation, 0.02)
	if run.Devices[0].Backend != "nvml" {
		return
	}

	var rise *int64
	before := cardIn(run, "idle").ProcessMemoryPeakBytes
	after := cardIn(run, "allocate").ProcessMemoryPeakBytes
	if before != nil && after != nil {
		difference := *after - *before
		rise = &difference
	}
	near(c, "the same as the child's own", rise, allocation, 0.02)
	near(c, "the energy counter over the power gauge", matmul.EnergyCounterRatio, 1, 0.1)
}

// lanes holds each lane's name, and the time between its readings at the usual rates.
var lanes = map[gpu.Lane]struct {
	name   string
	period time.Duration
}{
	gpu.Fast:   {"fast", 20 * time.Millisecond},
	gpu.Slow:   {"slow", 500 * time.Millisecond},
	gpu.Energy: {"energy", 500 * time.Millisecond},
	gpu.Bus:    {"PCIe", 500 * time.Millisecond},
}

// checkLanes times each lane's calls against the lane's period.
func (c *checker) checkLanes() {
	set := must(gpu.Open(gpu.Options{Choose: []string{c.uuid}}))
	defer set.Close()
	device := set.Devices[0]
	for _, lane := range device.Lanes() {
		var took []time.Duration
		for range 9 {
			start := time.Now()
			device.Read(lane, &gpu.Reading{})
			took = append(took, time.Since(start))
			time.Sleep(120 * time.Millisecond) // Some readings are skipped if they follow too soon.
		}
		slices.Sort(took)
		median := took[len(took)/2]
		c.report(median < lanes[lane].period, "%s lane: median %v, longest %v, of %v", lanes[lane].name, median, slices.Max(took), lanes[lane].period)
	}
}

// checkOverhead runs the same load with and without a profile, in turns.
func (c *checker) checkOverhead() {
	var ratios []float64
	for i := range 5 {
		without := c.worker.do("matmul", c.length/2)
		p := scope.Start(filepath.Join(c.out, "overhead", strconv.Itoa(i)), scope.WithGPUs(c.uuid))
		with := c.worker.do("matmul", c.length/2)
		check(p.Stop())
		ratios = append(ratios, with/without)
	}
	slices.Sort(ratios)
	median := ratios[len(ratios)/2]
	c.report(median >= 0.995, "speed with the sampler over that without: median %.4f, from %.4f to %.4f", median, ratios[0], slices.Max(ratios))
}

// checkBandwidth sets "scope bandwidth" beside PyTorch's copies of the same size.
func (c *checker) checkBandwidth(command string) {
	const size = 256 << 20
	cmd := onCard(c.uuid, command, "bandwidth", "--only=device", "--json", "--repeats=20", "--modes=pageable,pinned", fmt.Sprint("--sizes=", size))
	var got struct {
		Device []struct {
			Direction string  `json:"direction"`
			Mode      string  `json:"mode"`
			Mean      float64 `json:"mean_bytes_per_s"`
		} `json:"device"`
	}
	check(json.Unmarshal(must(cmd.Output()), &got))
	for _, result := range got.Device {
		job := result.Direction + "_" + result.Mode
		c.worker.do(job, time.Second/2) // The first time allocates the buffers.
		rounds := c.worker.do(job, c.length/2)
		near(c, job+", in bytes a second", &result.Mean, size*rounds, 0.05)
	}
}
