package main

import (
	_ "embed" // The worker's source is built in.
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"
)

//go:embed worker.py
var workerSource string

// A worker is the PyTorch process that loads the card. It ends when its input does.
type worker struct {
	in  io.Writer
	out io.Reader
}

func startWorker(uuid string) *worker {
	cmd := onCard(uuid, "python3", "-c", workerSource)
	w := &worker{in: must(cmd.StdinPipe()), out: must(cmd.StdoutPipe())}
	check(cmd.Start())
	return w
}

// onCard returns a command that sees only that card.
func onCard(uuid, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES="+uuid)
	cmd.Stderr = os.Stderr
	return cmd
}

// do repeats one of worker.py's jobs for a time, and returns its rounds a second.
func (w *worker) do(job string, length time.Duration) float64 {
	fmt.Fprintln(w.in, job, length.Seconds())
	var rate float64
	if _, err := fmt.Fscanln(w.out, &rate); err != nil {
		log.Fatalf("the PyTorch worker failed: %v", err)
	}
	return rate
}
