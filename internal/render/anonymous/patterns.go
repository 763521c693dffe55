package anonymous

import (
	"regexp"
	"slices"
	"strings"
)

// The parts of the expressions.
const (
	ipv4     = `\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b`
	ipv6     = `\b(?:[0-9a-fA-F]{1,4}:)+(?::[0-9a-fA-F]{1,4})+\b|\b[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{1,4}){7}\b`
	hostName = `[a-zA-Z][\w.-]*`
	// domain needs a common last part, or it would match files and functions too.
	domain = `\b(?:[a-zA-Z0-9][\w-]*\.)+(?:com|net|org|edu|gov|io|ai|dev|app|cloud|cn|de|uk|fr|jp|eu|us|` +
		`internal|local|localdomain|lan|corp|intra|svc|cluster|example|invalid)\b(?:\.[\w-]+)*(?::\d+)?`
	restOfPath = `[^\s"'\x60,;:)>\]]`
)

var (
	uuid  = regexp.MustCompile(`\b(?:GPU|MIG)-[0-9a-fA-F][0-9a-fA-F-]{3,}`)
	url   = regexp.MustCompile(`\b\w+://[^\s"']+`)
	email = regexp.MustCompile(`[\w.+-]+@[a-zA-Z][\w.-]*`)
	// An address takes with it the path that follows it.
	address = regexp.MustCompile(`(?:` + ipv4 + `|\[?(?:` + ipv6 + `)(?:\]:\d+|\])?|\b` + hostName + `:\d{2,5}\b|` + domain +
		`|\blookup [\w.-]+)(/` + restOfPath + `*)?`)
	// A home folder is cut out whatever comes before it. Its name may hold a space.
	home = regexp.MustCompile(`(?i)(?:\b[a-z]:)?[\pL\pN_$~./\\-]*[\\/](?:home|Users)[\\/]+(?:[\pL.]+(?: [\pL.]+){1,2}[\\/])?` + restOfPath + `*`)
	// Any other path begins at a root, a dot or a drive, or else ends in a file's name.
	path = regexp.MustCompile(`(^|[^\pL\pN_…/\\.~-])((?:[A-Za-z]:[\\/]|\\\\|(?:~|\.\.?)?/)` + restOfPath + `+|[\w.-]+(?:[\\/][\w.-]+)+\.[A-Za-z]\w*)`)

	fileName   = regexp.MustCompile(`[\\/]([^\\/.][^\\/]*\.[A-Za-z]\w*)$`)
	homeItself = regexp.MustCompile(`(?i)[\\/](?:home|Users)[\\/]+[^\\/]*$`)
)

// cutPatterns cuts out of s what has the shape of a UUID, an address or a path.
func cutPatterns(s string) string {
	s = uuid.ReplaceAllString(s, gone)
	s = url.ReplaceAllString(s, gone)
	s = email.ReplaceAllString(s, gone)
	s = address.ReplaceAllStringFunc(s, cutPath)
	s = home.ReplaceAllStringFunc(s, cutPath)
	return path.ReplaceAllStringFunc(s, func(found string) string {
		parts := path.FindStringSubmatch(found)
		return parts[1] + cutPath(parts[2])
	})
}

// cutPath keeps a file's own name, but not a folder's, which may be a person's.
func cutPath(path string) string {
	found := fileName.FindStringSubmatch(path)
	if found == nil || homeItself.MatchString(path) { // A name such as /home/ann.lee is no file.
		return gone
	}
	return gone + "/" + found[1]
}

// Each of these has a host's name as its first group.
var (
	hostInAddress = []*regexp.Regexp{
		regexp.MustCompile(`://(?:[^\s/@]*@)?(` + hostName + `)`),
		regexp.MustCompile(`\b(` + hostName + `):\d{2,5}(?:$|[^\w.])`),
		regexp.MustCompile(`\blookup (` + hostName + `)`),
	}
	// In an error, a word that could be a host's name most likely is one.
	hostInError = []*regexp.Regexp{
		regexp.MustCompile(`\b((?:[a-zA-Z0-9][\w-]*\.)+[a-z]{2,})\b`),
		regexp.MustCompile(`\b([a-z][a-z\d]*(?:-[a-z\d]+)*-\d+(?:-[a-z\d]+)*)\b`), // gpu-node-7
		regexp.MustCompile(`(?i)\b(?:host(?:name)?|node|peer)(?:["']?\s*[=:]\s*["']?| ["'])(` + hostName + `)`),
		regexp.MustCompile(`(?i)\b(?:to|on|from|for|at|not|reach|resolve|host|node|peer|server|backend|upstream) ["']?([a-z][a-z-]*\d[\w-]*|[a-z]+-[a-z][\w-]*)`),
		regexp.MustCompile(`(?i)\b(?:connect(?:ing|ion)? to|resolve hostname|ENOTFOUND|EAI_AGAIN) ["']?(` + hostName + `)`),
		regexp.MustCompile(`\bdial (?:tcp|udp)[46]? (` + hostName + `):[a-z]`), // The port is given by name.
	}
	// certificateNames has a list of hosts as its first group, and one more as its second.
	certificateNames = regexp.MustCompile(`valid for ((?:\S+, )+)not (` + hostName + `)`)
	// notAHost matches what those find by mistake: files, types of number and common words.
	notAHost = regexp.MustCompile(`(?i)\.(?:go|py|c|cc|cpp|cu|h|rs|js|so|dll|sh|gguf|safetensors|bin|pt|onnx|json|jsonl|yaml|yml|toml|txt|csv|log|gz|html|sock)$|` +
		`^(?:b?float|u?int|fp|bf|f|utf-?)\d+$|^(?:the|a|an|host|server|backend|upstream|database|lookup|dial|connection|read|write)$`)
)

func hostsInAddresses(s string) []string { return findHosts(hostInAddress, s) }

func hostsInError(message string) []string {
	hosts := append(hostsInAddresses(message), findHosts(hostInError, cutPatterns(message))...)
	if found := certificateNames.FindStringSubmatch(message); found != nil {
		hosts = append(hosts, strings.Split(found[1]+found[2], ", ")...)
	}
	return hosts
}

func findHosts(patterns []*regexp.Regexp, s string) (hosts []string) {
	for _, pattern := range patterns {
		for _, found := range pattern.FindAllStringSubmatch(s, -1) {
			if host := strings.TrimRight(found[1], "."); !notAHost.MatchString(host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// anyWord returns an expression for [cutWords], or nil if there are no words.
func anyWord(words []string) *regexp.Regexp {
	var choices []string
	for _, word := range words {
		if word != "" {
			choices = append(choices, regexp.QuoteMeta(strings.ToValidUTF8(word, "")))
		}
	}
	if choices == nil {
		return nil
	}
	// The longest comes first, so that "a.example" wins over "a".
	slices.SortFunc(choices, func(a, b string) int { return len(b) - len(a) })
	return regexp.MustCompile(`(?i)(\b|_)(?:` + strings.Join(choices, "|") + `)(\b|_)`)
}

// cutWords cuts whole words out of s. An underscore also ends a word.
func cutWords(words *regexp.Regexp, s string) string {
	if words == nil {
		return s
	}
	return words.ReplaceAllString(s, "${1}"+gone+"${2}")
}
