// Package cmdline decides what scope may store of a command line.
//
// A command line can hold keys and prompts in more shapes than any list of
// patterns could cover. So the rule is turned round: an argument is hidden unless
// it is known to be harmless. Harmless are the names of flags and variables, small
// numbers, paths that exist, a URL's scheme and host, a fixed list of common
// words, and the values of the tuning flags that package engines lists.
//
// A session calls [Mask] before it writes a recording's header, and every other
// file of a run is made from that. A sweep calls it for its list of cases.
package cmdline

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/scope/scope/internal/format/engines"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

const (
	// maxArgs is how many arguments are stored. The rest are only counted.
	maxArgs = 128
	// maxArg is the length, in bytes, past which an argument is hidden unread.
	maxArg = 512
	// patience bounds the wait for the file system, which hangs on a dead mount.
	patience = time.Second
)

// Mask returns a command line with "***" for whatever is not known to be
// harmless. Relative paths are looked for in dir, or in the working directory if
// dir is empty.
func Mask(args []string, dir string) []string {
	return withPaths(dir, args, (*reader).command)
}

// MaskEnv does the same for variables, each written as NAME=VALUE.
func MaskEnv(variables []string) []string {
	return withPaths("", variables, func(r *reader, variables []string) (masked []string) {
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			masked = append(masked, mask.Text(name)+"="+r.variableValue(name, value))
		}
		return masked
	})
}

// withPaths runs read with a reader that looks paths up. If that takes too long,
// it runs it again with one for which no path exists.
func withPaths(dir string, words []string, read func(*reader, []string) []string) []string {
	if len(words) == 0 {
		return nil
	}
	result := make(chan []string, 1)
	go func() {
		result <- read(&reader{exists: existsIn(dir)}, words)
	}()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case masked := <-result:
		return masked
	case <-timer.C:
		return read(&reader{exists: func(string) bool { return false }}, words)
	}
}

// A reader goes through a command line from left to right.
type reader struct {
	exists func(path string) bool
	// engine is the last one that was named. It need not come first, since a
	// command may begin with taskset, env or python.
	engine *engines.Engine
	// flag is the last flag. The arguments after it may be its values.
	flag string
	// previous is the argument before this one.
	previous string
}

func (r *reader) command(args []string) []string {
	var masked []string
	for i, arg := range args[:min(len(args), maxArgs)] {
		if i == 0 {
			masked = append(masked, r.program(arg))
		} else {
			masked = append(masked, r.argument(arg))
		}
		if e := engines.Named(arg); e != nil {
			r.engine = e
		}
		r.previous = arg
	}
	if len(args) > maxArgs {
		masked = append(masked, fmt.Sprintf("(%d more)", len(args)-maxArgs))
	}
	return masked
}

// program masks the first argument. A process can write its whole command line
// there, as a title for ps, so only a path or the first word is kept.
func (r *reader) program(arg string) string {
	name, _, hasMore := strings.Cut(arg, " ")
	switch {
	case r.exists(arg):
		return text.Clip(arg, maxArg)
	case hasMore:
		return mask.Text(name) + " " + mask.Hidden
	}
	return mask.Text(arg)
}

func (r *reader) argument(arg string) string {
	switch {
	case len(arg) > maxArg:
		return mask.Hidden
	case alwaysHasPrivateValue(r.previous):
		return r.value(arg, engines.Unknown) // It is a value even if it begins with a dash.
	case strings.HasPrefix(arg, "-") && !smallNumber(arg):
		return r.flagArgument(arg)
	}
	return r.value(arg, r.engine.Takes(r.previous))
}

// flagArgument masks "--name" or "--name=value".
func (r *reader) flagArgument(arg string) string {
	name, value, hasValue := strings.Cut(arg, "=")
	r.flag = name
	if r.engine.Takes(name) == engines.Unknown && !isFlagName(name) {
		if len(name) > 2 && isCredentialLetter(name[:2]) {
			return name[:2] + mask.Hidden // This is the form -pPASSWORD.
		}
		return mask.Hidden
	}
	if !hasValue {
		return name
	}
	return name + "=" + r.value(value, r.engine.Takes(name))
}

// value masks an argument that is not a flag. kind is what the engine takes there.
func (r *reader) value(arg string, kind engines.Kind) string {
	switch {
	case mask.Secret(r.flag):
		return r.secretValue(arg)
	case fits(arg, kind):
		return arg
	case isCredentialLetter(r.flag) && digits(arg) > portDigits && smallNumber(arg):
		return mask.Hidden // That is too long for a port or a top-k, and right for a PIN.
	}
	if masked, ok := r.harmless(arg); ok {
		return masked
	}
	// NAME=VALUE, as env and "docker -e" take it. In a key or a prompt, what comes
	// before the "=" is no name.
	name, value, _ := strings.Cut(arg, "=")
	mayAssign := !isCredentialLetter(r.flag) && !mask.Prompt(r.flag)
	if mayAssign && isName(name) && strings.Trim(value, "=") != "" {
		return name + "=" + r.variableValue(name, value)
	}
	return mask.Hidden
}

func (r *reader) variableValue(name, value string) string {
	switch {
	case len(value) > maxArg:
		return mask.Hidden
	case mask.Secret(name):
		return r.secretValue(value)
	case fits(value, engines.VariableTakes(name)):
		return value
	}
	if masked, ok := r.harmless(value); ok {
		return masked
	}
	return mask.Hidden
}

// secretValue masks what follows a flag that is named like a secret. There even a
// number or a common word may be the key, and only a file's path stays.
func (r *reader) secretValue(arg string) string {
	if strings.ContainsAny(arg, `/\.`) && r.exists(arg) {
		return text.Clip(arg, maxArg)
	}
	return mask.Hidden
}

// compile puts the work off until first use, so that importing scope costs a
// program nothing. The expression must match a whole string.
func compile(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expr + `)$`) })
}
