package mask

import (
	"regexp"
	"slices"
	"strings"
)

// A pattern is one way in which a secret shows in free text. Its first group is
// the lead-in, which stays. The rest of the match is the secret.
type pattern struct {
	// clues are lower-case strings, one of which every match contains. Errors are
	// masked on the caller's goroutine, and most hold no clue at all.
	clues []string
	expr  func() *regexp.Regexp
}

// The parts of the expressions.
const (
	// quote may have backslashes before it, as in JSON within JSON.
	quote = `\\*["']`
	// A quoted value or a list runs to its closing mark, or to the end of a clipped text.
	quoted = `\\+"(?s:.*?)(?:\\"|$)|b?"(?:[^"\\]|\\.)*"?|b?'(?:[^'\\]|\\.)*'?|` + list
	// A list is written as in JSON and Python, or as Go's %#v prints it. Its strings may hold brackets.
	list  = `\[\]string\{[^}]*\}?|\[(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\]])*\]?`
	word  = `[^\s&"']+`
	value = `(?:` + quoted + `|` + word + `)`
)

var patterns = []pattern{
	// A private key in PEM form.
	{[]string{"-----begin"}, compile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+`)},
	// Authorization: Token x. The scheme can be any word, and can have many parameters.
	{[]string{"authorization", "cookie"}, compile(`(?i)((?:authorization|cookie)\s*[:=]\s*)(?:\*{3}|` + quoted + `|[^\r\n]+)`)},
	// {"api_key": "x"} and {'api_key': 'x'}
	{nameClues, compile(`(?i)(` + anySecret + quote + `\s*(?::|=>?)\s*)(?:` + quoted + `)`)},
	{nameClues, compile(`(?i)((?:` + surelySecret + `|` + shortSecret + `)` + quote + `\s*:\s*)\d+`)},
	// ('x-api-key', 'x'), which is how Python's servers and clients hold a header.
	{nameClues, compile(`(?i)([(\[]b?` + quote + secretHeader + quote + `,\s*)(?:` + quoted + `)`)},
	// token=x, and the {Token:x} that Go prints.
	{nameClues, compile(`(?i)(` + anySecret + `(?:\s*=\s*|:))` + value)},
	// Incorrect API key provided: x
	{nameClues, compile(`(?i)((?:` + surelySecret + `)\b[\w ]{0,10}: *)` + value)},
	// access_token: x. After a plain "token:", a short word is more likely a parser's complaint.
	{nameClues, compile(`(?i)([-_]` + anySecret + `: +)` + value)},
	{nameClues, compile(`(?i)(\b(?:token|auth|pwd|pass|jwt): +)(?:` + quoted + `|[^\s&"']{8,})`)},
	// "invalid key x", where x is too long or too mixed for a word.
	{nameClues, compile(`(?i)(\b(?:token|key):? +["']?)(?:[\w.~+/=-]{20,}|\d*[a-z]+\d[a-z\d]{4,})`)},
	// --api-key x, also as Python prints a list of arguments.
	{nameClues, compile(`(?i)((?:^|[\s"'\[])--?[\w-]*` + anySecret + `(?:["'],)? +)` + value)},
	// {"name": "api_key", "value": "x"}, as in a list of variables or headers.
	{nameClues, compile(`(?i)(` + anySecret + quote + `,\s*` + quote + `value` + quote + `\s*:\s*)(?:` + quoted + `)`)},
	{[]string{"bearer"}, compile(`(?i)(bearer\s+)[^\s&"',\]]+`)},
	// A request that a server quotes in its complaint.
	{promptClues, compile(`(?i)((?:prompts?|["']content|["']inputs?|["']text)` + quote + `\s*:\s*|prompt=|content=)(?:` + quoted + `)`)},
	// The {Prompt:two words} that Go prints. Nothing marks the end of the field.
	{promptClues, compile(`([{ ](?:Prompt|Content):)[^\s"}][^}]*`)},
}

var (
	// The user's part of an address may hold quotes, at which the rest of a URL ends.
	urlInText = compile(`[A-Za-z][A-Za-z0-9+.-]*://(?:[^\s/"]*@)?[^\s"'<>\x60]*`)
	// user:password@tcp(host)/db is an address with no scheme.
	passwordInText = compile(`[\w.%+-]+:(?:[^\s"/@]|/[^\s"/@])[^\s"]*@`)
	// curl -u user:password
	userFlagInText = compile(`((?:^|\s)(?:-u|--user)[ =]["']?)[^\s"':]+:[^\s"']+`)
	// A query can also follow a bare path, as in a server's access log.
	queryInText = compile(`(/[\w./-]*\?)[\w.%-]+=[^\s"']*`)
)

// applyPatterns returns s with every recognised secret replaced by Hidden.
func applyPatterns(s string) string {
	if strings.Contains(s, "://") {
		s = urlInText().ReplaceAllStringFunc(s, maskURLInText)
	}
	if strings.Contains(s, "@") {
		s = passwordInText().ReplaceAllString(s, Hidden+"@")
	}
	if strings.Contains(s, "-u") {
		s = userFlagInText().ReplaceAllString(s, "${1}"+Hidden)
	}
	if strings.Contains(s, "?") {
		s = queryInText().ReplaceAllString(s, "${1}"+Hidden)
	}
	if hasIssuedKey(s) {
		s = issuedKey().ReplaceAllString(s, Hidden)
	}
	if !hasSeparator(s) {
		return s
	}
	lower := strings.ToLower(s)
	if !containsAny(lower, nameClues) && !containsAny(lower, promptClues) {
		return s
	}
	for _, p := range patterns {
		if containsAny(lower, p.clues) {
			s = p.apply(s)
		}
	}
	return s
}

// hasSeparator reports whether s has a mark that could stand between a name and its
// secret. Request IDs, models' names and addresses such as 10.0.0.7:80 have none.
func hasSeparator(s string) bool {
	for i := range len(s) {
		afterDigit := i > 0 && '0' <= s[i-1] && s[i-1] <= '9'
		if s[i] <= ' ' || s[i] == '=' || (s[i] == ':' && !afterDigit) {
			return true
		}
	}
	return false
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func (p pattern) apply(s string) string {
	var out strings.Builder
	done := 0
	for _, match := range p.expr().FindAllStringSubmatchIndex(s, -1) {
		secretStart, secretEnd := match[3], match[1]
		out.WriteString(s[done:secretStart])
		out.WriteString(hideWithin(s[secretStart:secretEnd]))
		done = secretEnd
	}
	return out.String() + s[done:]
}

// hideWithin keeps the quotes around a secret, so that the text keeps its shape.
func hideWithin(secret string) string {
	for _, mark := range []string{`"`, `'`, `\"`} {
		if strings.HasPrefix(secret, mark) {
			return mark + Hidden + mark
		}
	}
	return Hidden
}

// maskURLInText leaves alone the punctuation of the sentence around the URL.
func maskURLInText(found string) string {
	address := strings.TrimRight(found, ".,:;)")
	scheme, rest, _ := strings.Cut(address, "://")
	if strings.HasPrefix(rest, "/") {
		return found // A URL such as file:///path names no host, and is only a path.
	}
	return scheme + "://" + Address(rest) + found[len(address):]
}
