package main

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/procprofile"
)

func runCommand() *cobra.Command {
	var c procprofile.Command
	var marks []string
	var noPreset, noStatus bool
	cmd := &cobra.Command{
		Use:   "run -o DIR -- COMMAND...",
		Short: "Profile a command and its children, and exit with its exit code",
		Example: `  scope run -o out -- llama-bench -m model.gguf
  scope run -o out --mark 'Loading=load' --mark 'Generating=decode' -- python3 -u generate.py
  scope run -o out --metrics http://127.0.0.1:8000/metrics -- vllm serve my-model`,
		Args: arguments(1, -1),
	}
	p, flags := addProfileFlags(cmd), cmd.Flags()
	flags.SetInterspersed(false) // the command's own flags are not scope's
	flags.StringArrayVar(&marks, "mark", nil, "begin a phase when a line of output matches: `REGEX=PHASE` (repeatable)")
	flags.BoolVar(&noPreset, "no-preset", false, "do not use the ready-made marks for llama.cpp's programs")
	flags.BoolVar(&noStatus, "no-status", false, "show no live line on the terminal")
	flags.DurationVar(&c.Timeout, "timeout", 0, "send SIGTERM to the command's process group after this long")
	flags.DurationVar(&c.Grace, "grace", 5*time.Second, "and SIGKILL this long after that")
	flags.BoolVar(&c.KeepStderr, "keep-stderr", false, "store the last 40 lines of standard error in run.json")
	flags.BoolVar(&c.Cold, "cold", false, "evict --model from the page cache first")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := p.check(); err != nil {
			return err
		}
		if c.Timeout < 0 || c.Grace < 0 {
			return errors.New("--timeout and --grace cannot be negative")
		}
		if c.Cold && p.Config.Model == "" {
			return errors.New("--cold needs --model")
		}
		for _, text := range marks {
			mark, err := procprofile.ParseMark(text)
			if err != nil {
				return err
			}
			c.Marks = append(c.Marks, mark)
		}
		var added []string
		if !noPreset && marks == nil {
			if c.Marks, added = procprofile.Preset(args); added != nil && !p.quiet {
				warn("adding " + strings.Join(added, " ") + " to the command, to see its phases")
			}
		}
		c.Args = slices.Concat(args, added)

		c.Status = !p.quiet && !noStatus
		process, err := procprofile.Start(c, p.Options)
		if start := (*procprofile.StartError)(nil); errors.As(err, &start) {
			return exitError{start.Code, err}
		} else if err != nil {
			return err
		}
		run := process.Wait()
		p.summarize(os.Stderr, run) // standard output is the command's
		return exitError{code: run.Exit.Code}
	}
	return cmd
}
