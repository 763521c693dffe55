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
			return emitText("", checkTable(items))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

func checkTable(items []check.Item) string {
	var table strings.Builder
	for _, item := range items {
		answer := "no"
		if item.OK {
			answer = "yes"
		}
		fmt.Fprintf(&table, "%-4s%-24s%s\n", answer, item.Name, text.Printable(item.Detail))
	}
	return table.String()
}
