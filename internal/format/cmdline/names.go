package cmdline

import (
	"slices"
	"strings"
)

// A name is made of words, and a key is not: it mixes cases and digits, or runs
// on for longer than a word does. A word may end as in "fp16" or "e4m3".
const (
	lowerWord = `(?:[a-z]{1,15}(?:\d{1,3}[a-z]?\d?)?|\d{1,3}[a-z]?)`
	upperWord = `(?:[A-Z]{1,15}(?:\d{1,3}[A-Z]?\d?)?|\d{1,3}[A-Z]?)`
	camelCase = `[a-z]{3,15}(?:[A-Z][a-z]{2,15}){1,4}`
	maxName   = 64
)

var (
	nameShape = compile(lowerWord + `(?:[-_.]` + lowerWord + `)*|` + upperWord + `(?:_` + upperWord + `)*|` + camelCase)
	// shortFlag is a letter or a few, with or without a number: -C, -ngl, -j8.
	shortFlag = compile(`-[A-Za-z][a-z]{0,3}|-[A-Za-z][a-z]?\d{1,3}`)
	// privateValueFlag matches the flags that are never used without a value.
	privateValueFlag = compile(`(?i)--?(?:prompt|system[-_]prompt|token|password|secret|(?:api|hf|access|auth)[-_]?(?:keys?|token))`)
)

// flagsLikeCredentials begin the one-dash flags of Go programs that could be
// mistaken for -p, -k or -u with a value attached.
var flagsLikeCredentials = strings.Fields(`parallel params password path period pipeline platform pooling pprof precision
	prefill prefix pretty print priority procs profile progress project prompt prompts provider proxy port pid pool
	keep keepalive kernel key keys kind kv update upstream url use user username`)

// isName reports whether s is shaped like the name of a flag or a variable.
func isName(s string) bool { return len(s) <= maxName && nameShape().MatchString(s) }

// isFlagName reports whether an argument that begins with a dash is a flag's name
// and nothing more.
func isFlagName(arg string) bool {
	if arg == "-" || arg == "--" || shortFlag().MatchString(arg) {
		return true
	}
	if name, isLong := strings.CutPrefix(arg, "--"); isLong {
		return isName(name)
	}
	// Go's flags have one dash, and so does a letter with its value attached.
	name := arg[1:]
	if !isName(name) || name[0] < 'a' {
		return false
	}
	firstWord := name[:strings.IndexAny(name+"-", "-_.")]
	return !isCredentialLetter(arg[:2]) || slices.Contains(flagsLikeCredentials, firstWord)
}

// isCredentialLetter reports whether a flag is one that many programs use for a
// password, a key or a user, and others for a port or a count.
func isCredentialLetter(flag string) bool { return flag == "-p" || flag == "-k" || flag == "-u" }

// alwaysHasPrivateValue reports whether the argument after this one is certain to
// be a secret or a prompt.
func alwaysHasPrivateValue(arg string) bool { return privateValueFlag().MatchString(arg) }
