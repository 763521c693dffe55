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

// runFlags are the flags of scope run.
type runFlags struct {
	*profileFlags
	command  procprofile.Command
	marks    []string
	noPreset bool
	noStatus bool
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -o DIR -- COMMAND...",
		Short: "Profile a command and its children, and exit with its exit code",
		Example: `  scope run -o out -- llama-bench -m model.gguf
  scope run -o out --mark 'Loading=load' --mark 'Generating=decode' -- python3 -u generate.py
  scope run -o out --metrics http://127.0.0.1:8000/metrics -- vllm serve my-model
  torchrun --nproc-per-node 2 --no-python scope run -o out -- python3 generate.py`,
		Args: arguments(1, -1),
	}
	f := &runFlags{profileFlags: addProfileFlags(cmd)}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // The command's own flags are not scope's.
	flags.StringArrayVar(&f.marks, "mark", nil, "begin a phase when a line of output matches: `REGEX=PHASE` (repeatable); a group named id lets phases overlap")
	flags.BoolVar(&f.noPreset, "no-preset", false, "do not use the ready-made marks for llama.cpp's programs")
	flags.BoolVar(&f.noStatus, "no-status", false, "show no live line on the terminal")
	flags.DurationVar(&f.command.Timeout, "timeout", 0, "send SIGTERM to the command's process group after this long")
	flags.DurationVar(&f.command.Grace, "grace", 5*time.Second, "and SIGKILL this long after that")
	flags.BoolVar(&f.command.KeepStderr, "keep-stderr", false, "store the last 40 lines of standard error in run.json, with any prompts in them")
	flags.BoolVar(&f.command.Cold, "cold", false, "evict --model from the page cache first")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func (f *runFlags) run(args []string) error {
	if err := f.prepare(args); err != nil {
		return err
	}
	process, err := procprofile.Start(f.command, f.Options)
	var notStarted *procprofile.StartError
	if errors.As(err, &notStarted) {
		return exitError{notStarted.Code, err}
	}
	if err != nil {
		return err
	}
	run := process.Wait()
	f.summarize(os.Stderr, run) // Standard output is the command's.
	return exitError{code: run.Exit.Code}
}

// prepare checks the flags, and completes the command.
func (f *runFlags) prepare(args []string) error {
	if err := f.check(); err != nil {
		return err
	}
	c := &f.command
	if c.Timeout < 0 || c.Grace < 0 {
		return errors.New("--timeout and --grace cannot be negative")
	}
	if c.Cold && f.Config.Model == "" {
		return errors.New("--cold needs --model")
	}
	c.Args = args
	c.Status = !f.quiet && !f.noStatus
	for _, typed := range f.marks {
		mark, err := procprofile.ParseMark(typed)
		if err != nil {
			return err
		}
		c.Marks = append(c.Marks, mark)
	}
	if f.marks == nil && !f.noPreset {
		f.usePreset()
	}
	return nil
}

// usePreset takes the ready-made marks for the command, if there are any.
func (f *runFlags) usePreset() {
	marks, addedFlags := procprofile.Preset(f.command.Args)
	f.command.Marks = marks
	f.command.Args = slices.Concat(f.command.Args, addedFlags)
	if addedFlags != nil && !f.quiet {
		warn("adding " + strings.Join(addedFlags, " ") + " to the command, to see its phases")
	}
}
