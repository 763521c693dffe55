package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/report"
)

func reportCommand() *cobra.Command {
	var format, output, rows string
	var anonymize bool
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Print or export a run, rebuilding run.json if the program was killed",
		Example: `  scope report out
  scope report out --format html --anonymize -o share.html
  scope report out --format csv --rows groups
  scope report out --format json | jq .groups.decode`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "text", "one of "+strings.Join(report.Formats(), ", "))
	flags.StringVar(&rows, "rows", "samples", "the rows of csv: samples or groups")
	flags.BoolVar(&anonymize, "anonymize", false, "leave out host names, paths and card UUIDs")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		write, err := report.Format(format)
		switch {
		case err != nil:
			return err
		case flags.Changed("rows") && (format != "csv" || (rows != "samples" && rows != "groups")):
			return errors.New("--rows is samples or groups, and goes with --format csv")
		case rows == "groups":
			write = report.WriteGroups
		}
		source, err := report.Open(args[0], warn)
		if err != nil {
			return err
		}
		if anonymize {
			source.Anonymize()
		}
		return emit(output, func(w io.Writer) error { return write(w, source) })
	}
	return cmd
}
