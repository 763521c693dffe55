package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

// masked is the spec without its secrets, to be stored.
func (s *Spec) masked() *Spec {
	out := &Spec{Repeats: s.Repeats, Params: s.Params}
	for _, c := range s.Cases {
		c := *c
		c.Command, c.Metrics, c.Env = mask.Args(c.Command), mask.Text(c.Metrics), mask.Args(append([]string{""}, c.Env...))[1:]
		if c.Server != nil {
			server := *c.Server
			server.URL, c.Server = mask.Text(server.URL), &server
		}
		out.Cases = append(out.Cases, &c)
	}
	return out
}

// Plan lists what would run.
func (s *Spec) Plan() string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n") }
	for i, c := range s.Cases {
		if line("%d. %s", i+1, c.Name); c.Command != nil {
			line("   runs %s", quoted(hideSecrets(slices.Concat(c.Env[len(s.Params):], c.Command))))
		}
		if l := c.Load; l != nil && l.Rate > 0 {
			line("   sends %d + %d requests to %s, %v a second", c.Window.Skip, c.Window.Measure, c.Server.URL, l.Rate)
		} else if l != nil {
			line("   sends %d + %d requests to %s, %d at a time", c.Window.Skip, c.Window.Measure, c.Server.URL, l.Concurrency)
		}
	}
	line("%s, %s", text.Count(len(s.Cases), "case"), text.Count(len(s.Cases)*s.Repeats, "run"))
	return b.String()
}

// hideSecrets is milder than what is stored: a plan must show the prompts and scripts that it passes.
func hideSecrets(words []string) []string {
	for i, w := range words {
		name, _, assigns := strings.Cut(w, "=")
		if assigns && mask.Secret(name) {
			words[i] = name + "=" + mask.Hidden
		} else if !assigns && strings.HasPrefix(w, "-") && mask.Secret(w) && i+1 < len(words) {
			words[i+1] = mask.Hidden
		}
	}
	return words
}

// quoted shows where each word ends, as a shell would take it.
func quoted(words []string) string {
	words = slices.Clone(words)
	for i, w := range words {
		if w == "" || strings.ContainsAny(w, " \t\n'\"\\$`;&|<>()*?[]#~!") {
			words[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Find returns the case of that name, or of that number in the plan.
func (s *Spec) Find(name string) (*Case, error) {
	for i, c := range s.Cases {
		if name == c.Name || name == strconv.Itoa(i+1) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("there is no case %.80q: --dry-run lists their names and numbers", name)
}
