package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// profileFlags are those that run and attach share.
type profileFlags struct {
	procprofile.Options
	quiet     bool
	bandwidth string // as it was typed
}

func addProfileFlags(cmd *cobra.Command) *profileFlags {
	p := &profileFlags{Options: procprofile.Options{Config: session.NewConfig(""), Tell: warn}}
	cfg := &p.Config
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&cfg.Dir, "output", "o", "out", "write the profile to `DIR`")
	flags.StringVar(&cfg.Label, "label", "", "a `NAME` for the run")
	flags.StringVar(&cfg.Model, "model", "", "the model's `FILE` or folder, for its size and bytes per token")
	flags.StringVar(&p.bandwidth, "bandwidth", "", "the `SPEED` of reading memory from scope bandwidth, such as 45GB/s, to set decoding against")
	flags.StringSliceVar(&cfg.Sampler.GPUs, "gpus", nil, "`CARDS` to sample: indices, UUIDs, all or none (default: as CUDA_VISIBLE_DEVICES)")
	flags.Float64Var(&cfg.Sampler.FastHz, "hz", session.DefaultFastHz, "samples a second")
	flags.BoolVar(&cfg.Sampler.ExactPeaks, "exact-peaks", false, "make each phase's peak exact, by resetting the process's high-water mark")
	flags.StringVar(&p.Metrics, "metrics", "", "read KV cache use and queue length from the engine's Prometheus `URL`")
	flags.StringVar(&p.MetricsKeyVariable, "metrics-key-env", "", "send the API key in the environment variable `NAME` to the --metrics page")
	flags.BoolVar(&p.Hotspots, "hotspots", false, "list each group's top functions, using perf")
	flags.BoolVarP(&p.quiet, "quiet", "q", false, "print no summary")
	return p
}

// check completes the options. It refuses what the library would mend with a
// note, because here someone can type it again.
func (p *profileFlags) check() error {
	cfg := &p.Config
	// The test is written so that NaN fails it.
	if hz := cfg.Sampler.FastHz; !(hz >= session.MinHz && hz <= session.MaxHz) {
		return fmt.Errorf("--hz must be from %v to %v, not %v", session.MinHz, session.MaxHz, hz)
	}
	if cfg.Dir == "" {
		return errors.New("--output needs a directory")
	}
	if p.MetricsKeyVariable != "" && p.Metrics == "" {
		return errors.New("--metrics-key-env needs --metrics")
	}
	if p.bandwidth != "" {
		const least = 1e6 // Anything slower is a number whose unit was forgotten.
		speed, err := text.ParseSize(strings.TrimSuffix(p.bandwidth, "/s"))
		if err != nil || speed < least {
			return fmt.Errorf("--bandwidth takes a speed such as 45GB/s, not %q", p.bandwidth)
		}
		cfg.Sampler.Bandwidth = float64(speed)
	}
	if cfg.Model != "" {
		if _, err := modelfile.Files(cfg.Model); err != nil {
			return fmt.Errorf("--model: %w", err)
		}
	}
	return nil
}

// summarize prints the run's report, unless -q was given.
func (p *profileFlags) summarize(to *os.File, run *profile.Run) {
	if !p.quiet {
		fmt.Fprintf(to, "\n%v\n", run)
	}
}
