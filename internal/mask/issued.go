package mask

import "strings"

// issuerPrefixes begin the keys that their issuers made easy to find.
var issuerPrefixes = strings.Fields(`sk- sk_live_ hf_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gsk_
	xoxa- xoxb- xoxp- xoxr- xoxs- xai- AKIA ASIA AIza nvapi- eyJ`)

// issuedKey matches such a key, which has at least 12 characters after its prefix.
var issuedKey = compile(`\b(?:` + strings.Join(issuerPrefixes, "|") + `)[\w.-]{12,}`)

// prefixesByInitial holds issuerPrefixes under their first bytes.
var prefixesByInitial = func() (index [256][]string) {
	for _, prefix := range issuerPrefixes {
		index[prefix[0]] = append(index[prefix[0]], prefix)
	}
	return index
}()

// hasIssuedKey reports whether issuedKey might match s. It is much quicker than
// the expression, and runs for each request's ID and attributes.
func hasIssuedKey(s string) bool {
	for i := range len(s) - 12 {
		for _, prefix := range prefixesByInitial[s[i]] {
			if strings.HasPrefix(s[i:], prefix) {
				return true
			}
		}
	}
	return false
}
