package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/compare"
	"github.com/scope/scope/internal/text"
)

func compareCommand() *cobra.Command {
	var format, output, failOver string
	cmd := &cobra.Command{
		Use:   "compare BASE NEW",
		Short: "Set two runs, or two folders of repeated runs, side by side",
		Example: `  scope compare before after
  scope compare before after --fail-over 5% --format md`,
		Args: arguments(2, 2),
	}
	flags := cmd.Flags()
	flags.StringVar(&failOver, "fail-over", "", "exit with 1 if speed, median latency, peak memory or energy is worse by more than this `PERCENT`")
	flags.StringVar(&format, "format", "text", "one of text, md, json")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		number, marked := strings.CutSuffix(strings.TrimSpace(failOver), "%")
		percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		gated := flags.Changed("fail-over")
		if gated && (err != nil || !marked || !(percent >= 0 && percent < 1e6)) {
			return fmt.Errorf("--fail-over takes a percentage such as 5%%, not %q", failOver)
		}
		if !slices.Contains([]string{"text", "md", "json"}, format) {
			return fmt.Errorf("unknown format %q: use text, md or json", format)
		}
		base, err := compare.Read(args[0])
		if err != nil {
			return err
		}
		next, err := compare.Read(args[1])
		if gated && errors.As(err, new(compare.NoRunError)) {
			return failure(err)
		} else if err != nil {
			return err
		}
		c := compare.Compare(base, next)
		if gated {
			if err = c.Gate(percent / 100); c.Regressions != nil {
				err = failure(fmt.Errorf("%s beyond %s", text.Count(len(c.Regressions), "regression"), failOver))
			}
		}
		switch format {
		case "json":
			return cmp.Or(emitJSON(output, c), err)
		case "md":
			return cmp.Or(emitText(output, c.Summary().Markdown()), err)
		}
		return cmp.Or(emitText(output, c.Summary().String()+"\n"), err)
	}
	return cmd
}
