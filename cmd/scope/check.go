package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/scope/scope/internal/check"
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
			var out bytes.Buffer
			if asJSON {
				e := json.NewEncoder(&out)
				e.SetIndent("", "  ")
				_ = e.Encode(map[string][]check.Item{"checks": items}) // strings and booleans always encode
				return emit("", out.Bytes())
			}
			for _, item := range items {
				fmt.Fprintf(&out, "%-4s%-24s%s\n", map[bool]string{true: "yes", false: "no"}[item.OK], item.Name, text.Printable(item.Detail))
			}
			return emit("", out.Bytes())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}
