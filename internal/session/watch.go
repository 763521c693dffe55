package session

import (
	"slices"
	"sync"
)

// watchers are the functions that were given to OnEnter and not yet removed.
var (
	watchersMu sync.Mutex
	watchers   []*func(*Session)
)

// OnEnter calls f with each profile that is about to become the current one,
// until remove is called. Package scopetest uses it to follow the requests that
// a newer profile takes from a test's own.
func OnEnter(f func(*Session)) (remove func()) {
	watchersMu.Lock()
	defer watchersMu.Unlock()
	watchers = append(watchers, &f)
	return func() {
		watchersMu.Lock()
		defer watchersMu.Unlock()
		watchers = slices.DeleteFunc(watchers, func(other *func(*Session)) bool { return other == &f })
	}
}

// announce tells the watchers of s. It holds no lock while they run, so they
// are free to read other profiles.
func announce(s *Session) {
	watchersMu.Lock()
	listening := slices.Clone(watchers)
	watchersMu.Unlock()
	for _, f := range listening {
		(*f)(s)
	}
}

// StepAside stops s from being the current profile. It goes on recording the
// phases and timers that are made through its own methods.
func (s *Session) StepAside() { s.leave() }

// Stopped reports whether the run is over, so that its report is final.
func (s *Session) Stopped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}
