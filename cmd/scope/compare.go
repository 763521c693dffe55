package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/compare"
	"github.com/scope/scope/internal/render/gate"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
)

// compareFlags are the flags of scope compare.
type compareFlags struct {
	failOver       []string
	format, output string
	// These choose stretches of time.
	at, base, next string
	length         time.Duration
}

func compareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare BASE [NEW]",
		Short: "Set two runs, two folders of repeated runs, or two stretches of one run side by side",
		Example: `  scope compare before after
  scope compare before after --fail-over 5% --format md
  scope compare before after --fail-over ttft_p99=10%,errors=1%
  scope compare out --at 14:05 --for 10m     # before and after a deploy
  scope compare out --base 13:00..14:00 --new 14:10..`,
		Args: arguments(1, 2),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.failOver, "fail-over", nil,
		"exit with 1 if a figure is worse by more than its limit; `LIMITS` are like ttft_p99=10%,errors=1%, "+
			"and a bare 5% covers errors, speed, median latency, peak memory and energy")
	flags.StringVar(&f.at, "at", "", "compare one run before and after `TIME`: an offset (90s), a time of day or RFC 3339")
	flags.DurationVar(&f.length, "for", 0, "with --at, take at most this `DURATION` on each side")
	flags.StringVar(&f.base, "base", "", "take the stretch `FROM..TO` of BASE; either time may be left out")
	flags.StringVar(&f.next, "new", "", "take the stretch `FROM..TO` of NEW or, without NEW, of BASE")
	flags.StringVar(&f.format, "format", "text", "one of text, md, json")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`, not to standard output")
	return cmd
}

func (f *compareFlags) run(args []string) error {
	// Check the flags first, since reading many runs takes time.
	limits, err := f.gate()
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"text", "md", "json"}, f.format) {
		return fmt.Errorf("unknown format %q: use text, md or json", f.format)
	}
	base, next, err := f.sides(args)
	if err != nil {
		return err
	}

	c := compare.Compare(base, next)
	var gateErr error
	if limits != nil {
		gateErr = c.Gate(limits)
	}
	// A regression is certain, so it decides the exit code even if something is unjudged.
	if c.Regressions != nil {
		gateErr = failure(fmt.Errorf("%s beyond %s", text.Count(len(c.Regressions), "regression"), strings.Join(f.failOver, ",")))
	}
	return cmp.Or(f.write(c), gateErr)
}

// gate returns the limits of every --fail-over together, or nil if there is none.
func (f *compareFlags) gate() (*gate.Gate, error) {
	if f.failOver == nil {
		return nil, nil
	}
	limits, err := gate.Parse(strings.Join(f.failOver, ","))
	if err != nil {
		return nil, fmt.Errorf("--fail-over: %w", err)
	}
	return limits, nil
}

// sides reads what the arguments and the flags choose.
func (f *compareFlags) sides(args []string) (base, next *compare.Side, err error) {
	switch {
	case f.at != "":
		return f.sidesAround(args)
	case f.length != 0:
		return nil, nil, errors.New("--for needs --at")
	case len(args) == 1 && (f.base == "" || f.next == ""):
		return nil, nil, errors.New("usage: scope compare BASE NEW; to compare within one run, give --at, or both --base and --new")
	}
	baseRange, err := compare.ParseRange(f.base)
	if err != nil {
		return nil, nil, fmt.Errorf("--base: %w", err)
	}
	nextRange, err := compare.ParseRange(f.next)
	if err != nil {
		return nil, nil, fmt.Errorf("--new: %w", err)
	}

	base, err = compare.Read(args[0], baseRange)
	if err != nil {
		return nil, nil, err
	}
	next, err = compare.Read(args[len(args)-1], nextRange)
	if f.failOver != nil && errors.As(err, new(compare.NoRunError)) {
		return nil, nil, failure(err) // New runs that all failed are the worst regression.
	}
	return base, next, err
}

func (f *compareFlags) sidesAround(args []string) (base, next *compare.Side, err error) {
	if len(args) > 1 || f.base != "" || f.next != "" {
		return nil, nil, errors.New("--at cuts one run in two, so it takes no second run, --base or --new")
	}
	at, err := replay.ParseMoment(f.at)
	if err != nil {
		return nil, nil, fmt.Errorf("--at: %w", err)
	}
	return compare.Around(args[0], at, f.length)
}

func (f *compareFlags) write(c *compare.Comparison) error {
	switch f.format {
	case "json":
		return emitJSON(f.output, c)
	case "md":
		return emitText(f.output, c.Summary().Markdown())
	}
	return emitText(f.output, c.Summary().String()+"\n")
}
