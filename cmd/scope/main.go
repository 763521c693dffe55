// Command scope profiles LLM inference, and reads the profiles that the scope
// library writes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
)

// Any other error is wrong usage or unreadable input, and exits with 2.
type exitError struct {
	code int
	err  error // nil if there is nothing more to say
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// failure marks an error of the run or of writing its results.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{1, err}
}

func main() {
	root := &cobra.Command{
		Use:           "scope",
		Short:         "How fast LLM inference ran, how much memory it took, and why",
		Version:       session.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.DisableSuggestions = true // they would take the error past one line
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(runCommand(), attachCommand(), reportCommand(), checkCommand(), sweepCommand(), compareCommand(), mergeCommand(), bandwidthCommand())

	if err := root.Execute(); err != nil {
		exit := exitError{2, err}
		if errors.As(err, &exit); exit.err != nil {
			warn(exit.err.Error())
		}
		os.Exit(exit.code)
	}
}

// warn writes one line of progress or trouble.
func warn(message string) { fmt.Fprintln(os.Stderr, "scope: "+text.Printable(message)) }

// untilInterrupt returns a context that Ctrl-C, SIGTERM or a hang-up ends.
func untilInterrupt() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// arguments checks their number; most is -1 for no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || (most >= 0 && len(args) > most) {
			return errors.New("usage: scope " + cmd.Use)
		}
		return nil
	}
}
