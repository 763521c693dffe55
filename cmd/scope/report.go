package main

import (
	"bytes"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/report"
)

func reportCommand() *cobra.Command {
	var format, output string
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Print a run's summary, rebuilding run.json if the program was killed",
		Example: `  scope report out
  scope report out --format json | jq .groups.decode`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			write, err := report.Format(format)
			if err != nil {
				return err
			}
			source, err := report.Open(args[0], warn)
			if err != nil {
				return err
			}
			var out bytes.Buffer
			if err := write(&out, source); err != nil {
				return err
			}
			return emit(output, out.Bytes())
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "one of "+strings.Join(report.Formats(), ", "))
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, not to standard output")
	return cmd
}

// emit writes a result to the file at path, or to standard output.
func emit(path string, data []byte) error {
	if path == "" || path == "-" {
		_, err := os.Stdout.Write(data)
		return failure(err)
	}
	return os.WriteFile(path, data, 0o644)
}
