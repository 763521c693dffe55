package mask

import "strings"

// Args masks a command line by patterns.
//
// Deprecated: use cmdline.Mask, which keeps only what is known to be harmless.
func Args(args []string) []string {
	var out []string
	for i, arg := range args[:min(len(args), 128)] {
		if i > 0 && (Secret(args[i-1]) || Prompt(args[i-1]) || args[i-1] == "-p" || strings.Contains(arg, " ")) {
			arg = Hidden
		}
		out = append(out, Text(arg))
	}
	return out
}
