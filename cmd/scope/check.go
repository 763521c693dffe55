package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/cli/check"
	"github.com/scope/scope/internal/text"
)

func checkCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Say what can be measured here, and what the rest would take",
		Example: "  scope check\n  scope check --json | jq '.checks[] | select(.ok | not)'",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			items, err := check.Run()
			if err != nil {
				return failure(err)
			}
			if asJSON {
				return emitJSON("", map[string][]check.Item{"checks": items})
			}
			var out strings.Builder
			for _, item := range items {
				fmt.Fprintf(&out, "%-4s%-24s%s\n", map[bool]string{true: "yes", false: "no"}[item.OK], item.Name, text.Printable(item.Detail))
			}
			return emitText("", out.String())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}
