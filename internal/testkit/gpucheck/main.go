// Gpucheck compares scope with nvidia-smi and with known loads on a real card.
// scripts/gpu-check.sh builds and runs it.
package main

import (
	_ "embed" // for the worker
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/gpu"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

//go:embed worker.py
var workerSource string

var (
	card    = flag.String("gpu", "0", "the card's index or UUID")
	out     = flag.String("o", "out/gpu-check", "where recordings go")
	seconds = flag.Float64("seconds", 5, "how long each load lasts")
	command = flag.String("scope", "", "the scope command, to check its bandwidth too")
	failed  bool
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	uuid := querySMI("uuid")[0]
	w := startWorker(uuid)
	w.do("matmul", 1) // loads the kernels

	p := scope.Start(*out, scope.WithGPUs(uuid))
	w.phase("idle")
	w.phase("allocate")
	reference := make(chan []string, 1)
	time.AfterFunc(time.Duration(*seconds/2*float64(time.Second)), func() {
		reference <- querySMI("memory.used,power.draw,clocks.sm,utilization.gpu")
	})
	w.phase("matmul")
	w.phase("tiny")
	must(0, p.Stop())
	run := p.Report()
	if len(run.Total.GPUs) == 0 {
		log.Fatalf("the card was not read:\n%v", run)
	}
	fmt.Printf("%s, driver %s, through %s\n", run.Devices[0].Name, run.Devices[0].Driver, run.Devices[0].Backend)
	checkRun(run, <-reference)
	checkLanes(uuid)
	checkOverhead(w, uuid)
	if *command != "" {
		checkBandwidth(w, uuid)
	}
	if failed {
		os.Exit(1)
	}
}

func querySMI(fields string) []string {
	row := must(exec.Command("nvidia-smi", "-i", *card, "--query-gpu="+fields, "--format=csv,noheader,nounits").Output())
	return strings.Split(strings.TrimSpace(string(row)), ", ")
}

// A worker is the child process that loads the card. It ends with its input.
type worker struct {
	in  io.Writer
	out io.Reader
}

func startWorker(uuid string) worker {
	cmd := exec.Command("python3", "-c", workerSource)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CUDA_VISIBLE_DEVICES="+uuid), os.Stderr
	w := worker{must(cmd.StdinPipe()), must(cmd.StdoutPipe())}
	return must(w, cmd.Start())
}

func (w worker) do(work string, seconds float64) (rate float64) {
	fmt.Fprintln(w.in, work, seconds)
	if _, err := fmt.Fscanln(w.out, &rate); err != nil {
		log.Fatalf("the PyTorch worker failed: %v", err)
	}
	return rate
}

func (w worker) phase(name string) {
	defer scope.Phase(name).End()
	w.do(name, *seconds)
}

func report(ok bool, format string, args ...any) {
	failed = failed || !ok
	fmt.Println(map[bool]string{true: "  ok  ", false: "  FAIL"}[ok], fmt.Sprintf(format, args...))
}

func near[N int64 | float64](what string, got *N, want, tolerance float64) {
	shown := text.Or(got, func(n N) string { return text.Number(float64(n)) })
	report(got != nil && math.Abs(float64(*got)-want) <= tolerance*want, "%s: %s against %s", what, shown, text.Number(want))
}

func checkRun(run *profile.Run, reference []string) {
	first := func(group string) profile.GPU { return append(run.Groups[group].GPUs, profile.GPU{})[0] }
	smi := func(i int) float64 { return must(strconv.ParseFloat(reference[i], 64)) }
	idle, allocate, matmul := first("idle"), first("allocate"), first("matmul")
	near("memory", matmul.MemoryPeakBytes, smi(0)*(1<<20), 0.02)
	near("power", matmul.PowerMeanW, smi(1), 0.1)
	near("clock", matmul.SMClockMeanMHz, smi(2), 0.1)
	near("utilization", matmul.UtilizationMean, smi(3)/100, 0.05)
	near("4 GiB allocated", allocate.MemoryRiseBytes, 4<<30, 0.02)
	if run.Devices[0].Backend == "nvml" {
		if idle.ProcessMemoryPeakBytes != nil && allocate.ProcessMemoryPeakBytes != nil {
			*allocate.ProcessMemoryPeakBytes -= *idle.ProcessMemoryPeakBytes
		}
		near("the same as the child's own", allocate.ProcessMemoryPeakBytes, 4<<30, 0.02)
		near("the energy counter over the power gauge", matmul.EnergyCounterRatio, 1, 0.1)
	}
	// Dense products can rightly drive a card to its power cap.
	cause := run.Diagnosis.Verdicts["matmul"].Cause
	report(cause == "gpu" || (cause == "gpu_throttled" && smi(1) >= 0.9**run.Devices[0].PowerLimitW), "matrix products: %s", cause)
	cause = run.Diagnosis.Verdicts["tiny"].Cause
	report(cause == "gpu_waits_for_host", "tiny kernels: %s", cause)
}

// checkLanes times each lane's calls against the lane's period.
func checkLanes(uuid string) {
	set := must(gpu.Open(gpu.Options{Choose: []string{uuid}}))
	defer set.Close()
	for _, lane := range set.Devices[0].Lanes() {
		var took []time.Duration
		for range 9 {
			start := time.Now()
			set.Devices[0].Read(lane, &gpu.Reading{})
			took = append(took, time.Since(start))
			time.Sleep(120 * time.Millisecond)
		}
		slices.Sort(took)
		period := []time.Duration{20, 500, 500, 500}[lane] * time.Millisecond
		report(took[4] < period, "%s lane: median %v, longest %v, of %v", []string{"fast", "slow", "energy", "PCIe"}[lane], took[4], took[8], period)
	}
}

func checkOverhead(w worker, uuid string) {
	var ratios []float64
	for i := range 5 {
		without := w.do("matmul", *seconds/2)
		p := scope.Start(filepath.Join(*out, "overhead", strconv.Itoa(i)), scope.WithGPUs(uuid))
		ratios = append(ratios, w.do("matmul", *seconds/2)/without)
		must(0, p.Stop())
	}
	slices.Sort(ratios)
	report(ratios[2] >= 0.995, "speed with the sampler over that without: median %.4f, from %.4f to %.4f", ratios[2], ratios[0], ratios[4])
}

// checkBandwidth sets scope bandwidth beside PyTorch's copies of the same size.
func checkBandwidth(w worker, uuid string) {
	const size = 256 << 20
	cmd := exec.Command(*command, "bandwidth", "--only=device", "--json", "--repeats=20", "--modes=pageable,pinned", fmt.Sprint("--sizes=", size))
	cmd.Env, cmd.Stderr = append(os.Environ(), "CUDA_VISIBLE_DEVICES="+uuid), os.Stderr
	var got struct {
		Device []struct {
			Direction, Mode string
			Mean            float64 `json:"mean_bytes_per_s"`
		}
	}
	must(0, json.Unmarshal(must(cmd.Output()), &got))
	for _, c := range got.Device {
		work := c.Direction + "_" + c.Mode
		w.do(work, 0.5) // allocates
		near(work+", in bytes a second", &c.Mean, size*w.do(work, *seconds/2), 0.05)
	}
}
