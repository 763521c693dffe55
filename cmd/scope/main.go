// Command scope profiles LLM inference, and reads the profiles that the scope
// library writes.
//
// Each subcommand has a file here, which holds only its flags, its help and the
// checks of what was typed. The work itself is in a package under internal/cli.
// A subcommand returns an error, and main turns that into one line and an exit code.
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

// The exit codes. scope run exits with its command's code instead.
const (
	codeFailed = 1 // the work failed, or its results could not be written
	codeUsage  = 2 // wrong usage, or input that cannot be read
)

// An exitError gives the exit code for an error. Any other error exits with codeUsage.
type exitError struct {
	code int
	err  error // nil if there is nothing more to say
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// failure marks an error as one of the work, and not of how it was asked for.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{codeFailed, err}
}

func main() {
	err := rootCommand().Execute()
	if err == nil {
		return
	}
	var exit exitError
	if !errors.As(err, &exit) {
		exit = exitError{codeUsage, err}
	}
	if exit.err != nil {
		warn(exit.err.Error())
	}
	os.Exit(exit.code)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "scope",
		Short:   "How fast LLM inference ran, how much memory it took, and why",
		Version: session.Version(),
		// An error is one line, which main prints.
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		runCommand(),
		attachCommand(),
		reportCommand(),
		requestsCommand(),
		checkCommand(),
		sweepCommand(),
		compareCommand(),
		mergeCommand(),
		bandwidthCommand(),
	)
	return root
}

// warn writes one line of progress or trouble.
func warn(message string) { fmt.Fprintln(os.Stderr, "scope: "+text.Printable(message)) }

// untilInterrupt returns a context that Ctrl-C, SIGTERM or a hang-up ends.
func untilInterrupt() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Under nohup a hang-up is ignored, and must stay so.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// arguments checks how many a subcommand was given. most is -1 for no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || (most >= 0 && len(args) > most) {
			return errors.New("usage: scope " + cmd.Use)
		}
		return nil
	}
}
