//go:build unix

package keeper

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/procfs"
)

// processName does not contain "scope", so that "pkill scope" spares the keeper.
const processName = "output-keeper"

// firstFile is the descriptor of the first of exec.Cmd's ExtraFiles.
const firstFile = 3

// init turns the program into a keeper if it was started as one. Doing so here, and
// not in main, makes that work in every program that can call Start, tests included.
func init() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	// A service manager signals every process of a service, and the command may
	// still have much to write as it shuts down.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGPIPE)
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // Only Linux has it.
	serve(os.Stdin, os.Stdout, func(i int) *stream {
		return &stream{
			from:   os.NewFile(uintptr(firstFile+2*i), "the command's output"),
			to:     os.NewFile(uintptr(firstFile+2*i+1), "scope's output"),
			ownsTo: true,
		}
	})
	os.Exit(0)
}

func (k *Keeper) startProcess(cfg Config, sources []*os.File) error {
	path, err := executable()
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: path,
		Args: []string{processName},
		Dir:  "/",
		// In a session of its own it gets no signal meant for scope's group or terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for i, source := range sources {
		cmd.ExtraFiles = append(cmd.ExtraFiles, source, cfg.Outputs[i].To)
	}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	// StdoutPipe would not do: Wait closes it, perhaps before the last report is read.
	reports, keepersEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, orders.Close())
	}
	cmd.Stdout = keepersEnd
	forget, err := procfs.StartHelper(cmd)
	_ = keepersEnd.Close() // The keeper has its own copy.
	if err != nil {
		return errors.Join(err, reports.Close())
	}
	k.exited = guard.Go("waiting for the keeper", guard.Warn, func() {
		defer forget()
		_ = cmd.Wait() // Finish tells if it died too soon.
	})

	giveUp := time.AfterFunc(startLimit, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	return k.connect(cfg, orders, reports)
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // This works even if the file has been replaced.
	}
	return os.Executable()
}
