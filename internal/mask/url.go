package mask

import "strings"

var (
	hostAndPort = compile(`^(?:[\w.-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(?::\d{1,5})?$`)
	// apiRoute matches the paths that inference servers have in common. Any other
	// path may itself be the secret, as a webhook's is.
	apiRoute = compile(`^(?:/(?:v\d|api|chat|completions?|responses|messages|embeddings|generate|models|health|healthz|ready|ping|tags|metrics|prometheus|engine_metrics))*/?$`)
)

// Address masks the part of a URL that follows its "://". The host and port stay.
// Hidden stands in for a user and password, for a query, and for a path, unless
// that is a common route such as /v1/chat/completions.
func Address(address string) string {
	authority, tail := address, ""
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		authority, tail = address[:end], address[end:]
	}
	user, host := "", authority
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, host = Hidden+"@", authority[at+1:]
	}
	// A password with a slash in it puts the "@" in the tail, and then what
	// looks like the host is the start of the credentials.
	if strings.Contains(tail, "@") || !hostAndPort().MatchString(host) {
		return Hidden
	}
	return user + host + Route(tail)
}

// Route masks what follows a URL's host, as [Address] does.
func Route(route string) string {
	path, query, _ := strings.Cut(route, "?")
	switch {
	case !apiRoute().MatchString(path):
		return "/" + Hidden
	case query != "":
		return path + "?" + Hidden
	}
	return route
}
