// Gpucheck compares scope with nvidia-smi, and with known loads, on a real card.
// The script scripts/gpu-check.sh builds and runs it. It prints one line for
// each check, and exits with 1 if any failed.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/scope/scope/internal/text"
)

// A checker holds the settings, and what the checks share.
type checker struct {
	// card is the card's index or UUID, as the user gave it.
	card string
	uuid string
	out  string
	// length is how long each load lasts.
	length time.Duration
	worker *worker
	failed bool
}

func main() {
	log.SetFlags(0)
	var c checker
	flag.StringVar(&c.card, "gpu", "0", "the card's index or UUID")
	flag.StringVar(&c.out, "o", "out/gpu-check", "where recordings go")
	seconds := flag.Float64("seconds", 5, "how long each load lasts")
	command := flag.String("scope", "", "the scope command, to check its bandwidth too")
	flag.Parse()

	c.length = time.Duration(*seconds * float64(time.Second))
	c.uuid = c.askSMI("uuid")[0]
	c.worker = startWorker(c.uuid)
	c.worker.do("matmul", time.Second) // This loads the kernels.

	c.checkLoads()
	c.checkLanes()
	c.checkOverhead()
	if *command != "" {
		c.checkBandwidth(*command)
	}
	if c.failed {
		os.Exit(1)
	}
}

// askSMI returns what nvidia-smi says of the card now.
func (c *checker) askSMI(fields ...string) []string {
	query := "--query-gpu=" + strings.Join(fields, ",")
	row := must(exec.Command("nvidia-smi", "-i", c.card, query, "--format=csv,noheader,nounits").Output())
	return strings.Split(strings.TrimSpace(string(row)), ", ")
}

// report prints the result of one check.
func (c *checker) report(ok bool, format string, args ...any) {
	mark := "ok  "
	if !ok {
		mark = "FAIL"
		c.failed = true
	}
	fmt.Println(" ", mark, fmt.Sprintf(format, args...))
}

// near checks that a figure is present, and within a share of what it should be.
func near[N int64 | float64](c *checker, what string, got *N, want, tolerance float64) {
	ok := got != nil && math.Abs(float64(*got)-want) <= tolerance*want
	shown := text.Or(got, func(n N) string { return text.Number(float64(n)) })
	c.report(ok, "%s: %s against %s", what, shown, text.Number(want))
}

// check ends the program on an error that leaves nothing to check.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
