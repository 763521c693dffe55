package session

// A Handle is what a scope.Profile is made of: a Session, or the reason why
// there is none.
//
// Profile is defined as this type. An adapter in this module can therefore
// convert a *scope.Profile to a *Handle and reach the Session, while programs
// see neither the fields nor the methods below.
type Handle struct {
	session *Session
	err     error
}

// NewHandle returns the handle of s. If s is nil, err says why.
func NewHandle(s *Session, err error) *Handle { return &Handle{session: s, err: err} }

// Session returns the open profile, or nil if it is switched off or could not start.
func (h *Handle) Session() *Session {
	if h == nil {
		return nil
	}
	return h.session
}

// StartErr returns why the profile could not start, or nil.
func (h *Handle) StartErr() error {
	if h == nil {
		return nil
	}
	return h.err
}
