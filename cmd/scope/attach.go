package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/procprofile"
)

func attachCommand() *cobra.Command {
	var pid int
	var duration time.Duration
	cmd := &cobra.Command{
		Use:     "attach -o DIR --pid N",
		Short:   "Profile a running process and its children, until it exits or Ctrl-C",
		Example: `  scope attach -o out --pid "$(pgrep -o ollama)" --duration 60s`,
		Args:    arguments(0, 0),
	}
	cmd.Flags().IntVar(&pid, "pid", 0, "the process's id")
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long")
	_ = cmd.MarkFlagRequired("pid") // The flag exists.
	p := addProfileFlags(cmd)

	cmd.RunE = func(*cobra.Command, []string) error {
		if err := p.check(); err != nil {
			return err
		}
		if duration < 0 {
			return errors.New("--duration cannot be negative")
		}
		ctx, stop := untilInterrupt()
		defer stop()
		run, err := procprofile.Attach(ctx, pid, duration, p.Options)
		if err != nil {
			return err
		}
		p.summarize(os.Stdout, run)
		return nil
	}
	return cmd
}
