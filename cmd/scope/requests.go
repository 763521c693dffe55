package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/render/requestlist"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/profile"
)

func requestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "requests RUN",
		Short: "List a run's requests one by one",
		Long:  "List the requests that ended in a run, or in a stretch of it.\n\n" + runAndTimesHelp,
		Example: `  scope requests out --slowest 10
  scope requests out --from 14:01 --to 14:02 --slowest 5 --sort ttft
  scope requests http://localhost:8080/debug/scope/ --last 5m --failed
  scope requests out --id abc --format jsonl
  scope requests out --attr tenant=acme --format csv -o acme.csv`,
		Args: arguments(1, 1),
	}
	f := addReadFlags(cmd, requestlist.Formats)
	var filter query.Filter
	var failed bool
	flags := cmd.Flags()
	flags.IntVar(&filter.Slowest, "slowest", 0, "list only the `N` slowest, the slowest first")
	flags.StringVar(&filter.Sort, "sort", "", "the `FIGURE` that makes a request slow: "+strings.Join(query.Sorts, ", ")+" (default latency)")
	flags.BoolVar(&failed, "failed", false, "list only those that failed")
	flags.StringVar(&filter.Outcome, "outcome", "", "list only those that ended so: ok, failed, cancelled, empty or warmup")
	flags.StringVar(&filter.ID, "id", "", "list only the request with this `ID`, and the upstream calls made for it")
	flags.StringArrayVar(&filter.Attrs, "attr", nil, "list only those with this attribute, as `KEY=VALUE`; may be repeated")
	flags.BoolVar(&filter.Upstream, "upstream", false, "list a gateway's upstream calls, in place of the requests that it served")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case flags.Changed("slowest") && filter.Slowest < 1:
			return errors.New("--slowest takes a number of requests, 1 or more")
		case flags.Changed("id") && filter.ID == "":
			return errors.New("--id needs the ID of a request")
		case failed && filter.Outcome != "":
			return errors.New("--failed is short for --outcome failed: give one of them")
		case failed:
			filter.Outcome = profile.OutcomeFailed
		}
		if err := filter.Check(); err != nil {
			return fmt.Errorf("--%w", err)
		}
		if err := f.parseTimes(); err != nil {
			return err
		}
		err := emit(f.output, func(w io.Writer) error { return report.WriteRequests(w, args[0], filter, f.Options) })
		if errors.Is(err, report.ErrNoSuchID) {
			return failure(err)
		}
		return err
	}
	return cmd
}
