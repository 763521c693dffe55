package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/sweep"
)

func sweepCommand() *cobra.Command {
	opts := sweep.Options{Tell: warn}
	var dryRun bool
	var hold string
	cmd := &cobra.Command{
		Use:   "sweep SPEC -o DIR",
		Short: "Profile a grid of cases, to find what fits and what is fastest",
		Long: `Profile a grid of cases, to find what fits and what is fastest. Run it again to resume.
SPEC is YAML, such as:

  grid:
    context: [2048, 8192, 32768]
    streams: [1, 4, 16]
  command: [llama-server, -m, model.gguf, -c, "{context}", -np, "{streams}", --port, "{port}"]
  load: {concurrency: "{streams}", prompt_tokens: 64, output_tokens: 32}

Without load, a case is just the command. docs/benchmarks.md has every key.`,
		Example: `  scope sweep spec.yaml -o out
  scope sweep spec.yaml --dry-run
  scope sweep spec.yaml -o out --hold context=8192,streams=4`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Dir, "output", "o", "out", "write the results to `DIR`")
	flags.BoolVar(&dryRun, "dry-run", false, "check the spec and list its cases, and start nothing")
	flags.BoolVar(&opts.Retry, "retry", false, "run again the cases that failed or ran out of memory")
	flags.StringVar(&hold, "hold", "", "start the server of one `CASE`, by name or number, and keep it up until Ctrl-C")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "hold")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec, err := sweep.Read(args[0])
		switch {
		case err != nil:
			return err
		case dryRun:
			return emitText("", spec.Plan())
		case opts.Dir == "":
			return errors.New("--output needs a directory")
		}
		ctx, stop := untilInterrupt()
		defer stop()
		if flags.Changed("hold") {
			return holdCase(ctx, spec, hold, opts)
		}
		return runSweep(ctx, spec, opts)
	}
	return cmd
}

func holdCase(ctx context.Context, spec *sweep.Spec, name string, opts sweep.Options) error {
	c, err := spec.Find(name)
	if err != nil {
		return err
	}
	if c.Server == nil || c.Command == nil {
		return errors.New("--hold needs a spec with a command and a server")
	}
	return failure(sweep.Hold(ctx, c, opts))
}

func runSweep(ctx context.Context, spec *sweep.Spec, opts sweep.Options) error {
	s, runErr := sweep.Run(ctx, spec, opts)
	if s == nil {
		return runErr
	}
	// Even a sweep that was cut short has results to show.
	warn(s.Files())
	printErr := emitText("", s.Summary().String()+"\n")
	return failure(cmp.Or(printErr, runErr, s.Err()))
}
