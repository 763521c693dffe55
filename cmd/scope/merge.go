package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/merge"
	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/store"
)

func mergeCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "merge -o DIR RUN...",
		Short: "Join ranks or replicas as one run; a RUN may be a folder of runs",
		Example: `  scope merge -o all out            # out/rank-0, out/rank-1, ...
  scope merge -o all node-a/out node-b/out`,
		Args: arguments(1, -1),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the merged run to `DIR`")
	_ = cmd.MarkFlagRequired("output") // The flag exists.

	cmd.RunE = func(_ *cobra.Command, args []string) error { return mergeRuns(args, output) }
	return cmd
}

// mergeRuns writes the merged run to the directory output, and prints its report.
func mergeRuns(args []string, output string) error {
	var paths []string
	for _, arg := range args {
		found, err := store.Find(arg)
		if err != nil {
			return err
		}
		paths = append(paths, found...)
	}
	for _, path := range paths {
		if sameFile(path, output) || sameFile(path, filepath.Join(output, store.RunFile)) {
			return fmt.Errorf("%s is one of the runs to merge: choose another --output", output)
		}
	}
	run, err := merge.Paths(paths)
	if err != nil {
		return err
	}

	// The directory is claimed last, since that moves an earlier run in it aside.
	dir, err := store.Claim(output)
	if err != nil {
		return err
	}
	defer dir.Release()
	if dir.Note != "" {
		warn(dir.Note)
	}
	if err := (&report.Source{Run: run}).Save(dir.Path); err != nil {
		return failure(err)
	}
	return emitText("", run.String()+"\n")
}

// sameFile reports whether two paths lead to one file or directory that exists.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
