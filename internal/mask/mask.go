// Package mask takes the secrets that it can recognise out of free text.
//
// Free text is what a program or a server words for itself: an error message, a
// line of a log, a value given to Meta. scope stores it because it explains a
// run, and nothing says in advance which part of it is harmless. So this package
// works by patterns, and a secret that matches none of them gets through. Every
// package that stores free text calls [Text], [Error] or [JSON] first.
//
// Command lines have a structure, and are held to a stricter rule by package
// cmdline: there, only what is known to be harmless is kept.
package mask

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/scope/scope/internal/text"
)

// Hidden stands in for what was masked.
const Hidden = "***"

// maxText is the length, in bytes, to which Text clips.
const maxText = 512

// Text masks the credentials that it recognises in s, and clips it to 512 bytes.
func Text(s string) string {
	// Masking comes before the clip, which could cut off the "@" that gives a
	// password away. This first cut only bounds the work.
	s = s[:min(len(s), 8*maxText)]
	return text.Clip(applyPatterns(s), maxText)
}

// Error returns [Text] of err's message, or err's type if it has no message.
func Error(err error) string {
	// Unlike a call of err.Error, fmt survives an Error method that panics.
	if s := Text(fmt.Sprint(err)); s != "" {
		return s
	}
	return fmt.Sprintf("%T", err)
}

// compile puts the work off until first use, so that importing scope costs a
// program nothing.
func compile(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
