// Package mask keeps secrets and prompts out of what scope stores.
package mask

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/scope/scope/internal/text"
)

// Hidden stands in for what was masked.
const Hidden = "***"

const (
	maxArgs = 128
	maxText = 512
)

// Compiled on first use, so that importing scope costs a program nothing.
var (
	// A name's last word decides: "hf-token" is a secret, "max-tokens" is not.
	secretName = compile(`(?i)(key|token|secret|passw(or)?d|pass|pwd|credentials?|auth|authorization|cookie|bearer|dsn)$`)
	promptName = compile(`(?i)^(p|sys|.*prompt|message|system|query)$`)
	userInfo   = compile(`://[^/\s]*@`)
	assigned   = compile(`(?i)((?:key|token|secret|passw(?:or)?d|signature|sig|credential)"?\s*=\s*"?|(?:key|token|secret|password)"\s*:\s*"|(?:api[-_ ]?key|secret|password)[\w ]{0,10}: *|bearer\s+|authorization:\s*basic\s+)[^\s&",]+`)
	wellKnown  = compile(`\b(sk-|hf_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|AIza|gsk_|nvapi-|eyJ)[\w.-]{12,}`)
)

func compile(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// Secret reports whether a flag or key of this name would hold a secret.
func Secret(name string) bool { return secretName().MatchString(name) }

// Text clips s and masks the credentials that it recognises in it.
func Text(s string) string {
	// Masking comes before the last clip, which could cut a secret's marker off.
	s = text.Clip(s, 8*maxText)
	s = userInfo().ReplaceAllString(s, "://"+Hidden+"@")
	s = assigned().ReplaceAllString(s, "${1}"+Hidden)
	return text.Clip(wellKnown().ReplaceAllString(s, Hidden), maxText)
}

// Error is Text of err's message. fmt survives an Error method that panics.
func Error(err error) string {
	if s := Text(fmt.Sprint(err)); s != "" {
		return s
	}
	return fmt.Sprintf("%T", err)
}

// Args masks a command line: the values of secret and prompt flags, known
// kinds of credential, and any argument with a space, which may be a prompt.
func Args(args []string) []string {
	out := make([]string, 0, min(len(args), maxArgs))
	hideNext := false
	for i, arg := range args[:cap(out)] {
		name, value, assigns := strings.Cut(arg, "=")
		bare := strings.TrimLeft(name, "-")
		private := !strings.Contains(bare, "/") && (Secret(bare) || promptName().MatchString(bare))
		switch {
		case i == 0:
		case hideNext && !strings.HasPrefix(arg, "--"), strings.ContainsFunc(name, unicode.IsSpace):
			arg = Hidden
		case assigns && (private || strings.ContainsFunc(value, unicode.IsSpace)):
			arg = name + "=" + Hidden
		}
		hideNext = private && !assigns && bare != name
		out = append(out, Text(arg))
	}
	return out
}
