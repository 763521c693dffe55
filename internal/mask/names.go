package mask

import "strings"

// A name's last word says what it holds: "hf-token" is a secret, and "max-tokens"
// and "token-count" are not.
const (
	// surelySecret are the last words that mean nothing else.
	surelySecret = `(?:api|access|private|secret)[-_ ]?keys?|secrets?|passw(?:or)?ds?|passphrase|passcode|credentials?`
	// maybeSecret are those that also have an innocent sense, as in "bytes_per_token".
	maybeSecret = `keys?|token|(?:api|access|auth)[-_]?tokens|pass|pwd|auth|authorization|cookies?|bearer|dsn|signature|jwt`
	// shortSecret count only as whole words, or "spin" would be one.
	shortSecret = `(?:\b|_)(?:pin|otp|pw|sig)`

	anySecret = `(?:` + surelySecret + `|` + maybeSecret + `|` + shortSecret + `)`
	anyPrompt = `(?:prompts?|messages)`
	// secretHeader is stricter than anySecret, because a list may hold "key" as a plain word.
	secretHeader = `[\w-]*(?:` + surelySecret + `|authorization|cookie|-token|-key)`
)

// Every such name holds one of these clues, which are quicker to look for.
var (
	nameClues   = strings.Fields("key token secret pass pw credential auth cookie bearer dsn sig jwt pin otp")
	promptClues = strings.Fields(`prompt content input "text 'text`)
)

var (
	secretName       = compile(`(?i)` + anySecret + `$`)
	surelySecretName = compile(`(?i)(?:` + surelySecret + `|` + shortSecret + `)$`)
	secretHeaderName = compile(`(?i)^` + secretHeader + `$`)
	promptName       = compile(`(?i)` + anyPrompt + `$`)
)

// Secret reports whether a flag, variable or key of this name would hold a secret.
func Secret(name string) bool {
	return containsAny(strings.ToLower(name), nameClues) && secretName().MatchString(name)
}

// Prompt reports whether a flag, variable or key of this name would hold a prompt.
func Prompt(name string) bool {
	lower := strings.ToLower(name)
	hasClue := strings.Contains(lower, "prompt") || strings.Contains(lower, "messages")
	return hasClue && promptName().MatchString(name)
}
