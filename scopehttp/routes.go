package scopehttp

import (
	"net/http"
	"strings"
	"sync"

	"github.com/scope/scope/internal/format/tokenstream"
)

func routeOf(r *http.Request) tokenstream.Route {
	if r.Method != http.MethodPost || r.URL == nil {
		return tokenstream.Route{}
	}
	return tokenstream.RouteOf(r.URL.Path)
}

// A routeKey names one of a program's own routes, which no dialect lists.
type routeKey struct{ method, host, path string }

func routeKeyOf(r *http.Request) routeKey {
	if r.URL == nil {
		return routeKey{}
	}
	return routeKey{method: r.Method, host: r.URL.Host, path: r.URL.Path}
}

// These bound a routeSet.
const (
	maxOwnRoutes  = 256
	maxRouteBytes = 512
)

// A routeSet holds the program's own routes that have streamed tokens. A later
// request on one of them counts even if it fails before its first token.
type routeSet struct {
	mu     sync.Mutex
	routes map[routeKey]bool
}

func (s *routeSet) add(key routeKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isTooLong := len(key.method)+len(key.host)+len(key.path) > maxRouteBytes
	if s.routes[key] || isTooLong || len(s.routes) >= maxOwnRoutes {
		return
	}
	if s.routes == nil {
		s.routes = map[routeKey]bool{}
	}
	// The copies keep the rest of the request's line from being held.
	s.routes[routeKey{strings.Clone(key.method), strings.Clone(key.host), strings.Clone(key.path)}] = true
}

func (s *routeSet) has(key routeKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.routes[key]
}
