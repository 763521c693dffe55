package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/store/query"
)

const runAndTimesHelp = `RUN is a profile's directory, or the URL of a live scopehttp.Debug.
A time T is an offset from the start of the run (90s, 1h30m), a time of day in
the local time zone (14:01, 14:01:30), or RFC 3339 (2026-03-01T14:01:00Z).`

// readFlags are those that report and requests share.
type readFlags struct {
	report.Options
	from, to, last string
	output         string
}

func addReadFlags(cmd *cobra.Command, formats []string) *readFlags {
	f := &readFlags{Options: report.Options{Tell: warn}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.from, "from", "", "begin at time `T`")
	flags.StringVar(&f.to, "to", "", "end at time `T`")
	flags.StringVar(&f.last, "last", "", "begin this `LONG` before the end, such as 5m")
	flags.StringVar(&f.Format, "format", "text", "one of "+strings.Join(formats, ", "))
	flags.BoolVar(&f.Anonymize, "anonymize", false, "leave out host names, paths and card UUIDs")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`, not to standard output")
	return f
}

// parseTimes sets the stretch from the three flags that give it.
func (f *readFlags) parseTimes() error {
	stretch, err := query.ParseRange(f.from, f.to, f.last)
	if err != nil {
		return fmt.Errorf("--%w", err)
	}
	f.Stretch = stretch
	return nil
}

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Print or export a run or a stretch of it, rebuilding run.json if the program was killed",
		Long:  "Print or export a run, or a stretch of it with its own diagnosis.\n\n" + runAndTimesHelp,
		Example: `  scope report out
  scope report out --from 14:01 --to 14:02 --by tenant
  scope report http://localhost:8080/debug/scope/ --last 5m
  scope report out --format html --anonymize -o share.html
  scope report out --format csv --rows groups
  scope report out --format json | jq .groups.decode`,
		Args: arguments(1, 1),
	}
	f := addReadFlags(cmd, report.Formats())
	flags := cmd.Flags()
	flags.StringVar(&f.By, "by", "", "split the requests by an `ATTRIBUTE`, such as model or tenant")
	flags.StringVar(&f.Rows, "rows", "", "the rows of csv: samples (the default) or groups")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if flags.Changed("by") && f.By == "" {
			return errors.New("--by needs the name of an attribute")
		}
		if err := f.parseTimes(); err != nil {
			return err
		}
		return emit(f.output, func(w io.Writer) error { return report.Write(w, args[0], f.Options) })
	}
	return cmd
}
