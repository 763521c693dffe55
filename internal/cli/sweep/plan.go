package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

// Plan lists what would run, for --dry-run.
func (s *Spec) Plan() string {
	var plan strings.Builder
	line := func(format string, args ...any) {
		plan.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	for i, c := range s.Cases {
		line("%d. %s", i+1, c.Name)
		if c.Command != nil {
			ownEnv := c.Env[len(s.Params):] // These come after the SCOPE_PARAM_ variables.
			line("   runs %s", shellWords(hideSecrets(slices.Concat(ownEnv, c.Command))))
		}
		if c.Load != nil {
			pace := fmt.Sprintf("%d at a time", c.Load.Concurrency)
			if c.Load.Rate > 0 {
				pace = fmt.Sprintf("%v a second", c.Load.Rate)
			}
			line("   sends %d + %d requests to %s, %s", c.Window.Skip, c.Window.Measure, maskURL(c.Server.URL), pace)
		}
	}
	line("%s, %s", text.Count(len(s.Cases), "case"), text.Count(len(s.Cases)*s.Repeats, "run"))
	return plan.String()
}

// hideSecrets masks only what is named like a secret. That is milder than what
// is done to a stored command, because a plan is for checking the prompts and
// scripts that a case passes.
func hideSecrets(words []string) (shown []string) {
	afterSecretFlag := false
	for _, word := range words {
		name, _, assigns := strings.Cut(word, "=")
		isFlag := strings.HasPrefix(word, "-")
		switch {
		case afterSecretFlag && !isFlag:
			word = mask.Hidden
		case assigns && mask.Secret(name):
			word = name + "=" + mask.Hidden
		}
		if isFlag {
			afterSecretFlag = !assigns && mask.Secret(name)
		}
		shown = append(shown, word)
	}
	return shown
}

// shellWords joins words so that a shell would split them again in the same places.
func shellWords(words []string) string {
	var quoted []string
	for _, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`;&|<>()*?[]#~!") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}

// Find returns the case of that name, or of that number in the plan.
func (s *Spec) Find(name string) (*Case, error) {
	for i, c := range s.Cases {
		if name == c.Name || name == c.typedName || name == strconv.Itoa(i+1) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("there is no case %.80q: --dry-run lists their names and numbers", name)
}
