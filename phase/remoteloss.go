package phase

import (
	"maps"

	"github.com/scope/scope/internal/format/marker"
)

// maxSenders bounds the senders whose numbers are followed. It is above
// maxRemoteOpen, so there is always an idle one to forget.
const maxSenders = 2 * maxRemoteOpen

// senders follows the numbers on each sender's lines, to tell when some are lost.
type senders struct {
	byName map[string]*sender
	// forgot is set once some have been forgotten. A sender that seems to be new
	// may then be an old one, which has lost nothing.
	forgot bool
	// unnumberedLost is set once lines without numbers may have been lost.
	unnumberedLost bool
}

type sender struct {
	seq    int64 // the number of its last line
	lastAt int64 // the time of that line
	lost   bool  // some of its lines have been lost
	// doubted is set if writing may have failed since its last line.
	doubted bool
}

// hasLost reports whether lines of that sender have been lost.
func (s *senders) hasLost(name string) bool {
	if name == "" {
		return s.unnumberedLost
	}
	return s.byName[name] != nil && s.byName[name].lost
}

// checkNumber looks for a gap before e. If there is one, it abandons what the sender
// had open, and returns a *marker.LossError.
func (m *Remote) checkNumber(e *marker.Event, at int64) error {
	if e.From == "" || e.Seq <= 0 {
		e.From = ""
		return nil
	}
	s := m.senders.byName[e.From]
	if s == nil {
		s = m.addSender(e)
	}
	missing := e.Seq - s.seq - 1
	if missing > 0 {
		s.lost = true
		m.abandon(e.From, s.lastAt)
	}
	s.seq = e.Seq
	s.lastAt = at
	s.doubted = false
	if missing > 0 {
		return &marker.LossError{Lines: missing}
	}
	return nil
}

func (m *Remote) addSender(e *marker.Event) *sender {
	if m.senders.byName == nil {
		m.senders.byName = map[string]*sender{}
	}
	if len(m.senders.byName) >= maxSenders {
		m.forgetIdleSenders()
	}
	s := &sender{}
	if m.senders.forgot {
		s.seq = e.Seq - 1
	}
	m.senders.byName[e.From] = s
	return s
}

func (m *Remote) forgetIdleSenders() {
	busy := map[string]bool{m.markFrom: true}
	for _, item := range m.open {
		busy[item.from] = true
	}
	maps.DeleteFunc(m.senders.byName, func(name string, _ *sender) bool { return !busy[name] })
	m.senders.forgot = true
}

// doubt takes word that writing may have failed. Lines without numbers are taken
// as lost. A sender of numbered ones shows with its next line whether it lost any.
func (m *Remote) doubt(at int64) {
	m.abandon("", at)
	m.senders.unnumberedLost = true
	for _, s := range m.senders.byName {
		s.doubted = true
	}
}

// abandonDoubted is for the end of the markers, when no next line will come.
func (m *Remote) abandonDoubted() {
	for name, s := range m.senders.byName {
		if s.doubted {
			m.abandon(name, s.lastAt)
		}
	}
}

// abandon gives up what a sender had open when its lines were lost. Any of those
// lines may have been a token or an end. Going on would turn missing tokens into a
// stall, and a missing end into a phase that lasts for the rest of the run.
func (m *Remote) abandon(from string, at int64) {
	for id, item := range m.open {
		if item.from != from {
			continue
		}
		if item.timer != nil {
			item.timer.lose()
		} else {
			item.span.abandonAt(at)
		}
		delete(m.open, id)
	}
	if m.markFrom == from {
		m.r.swapMark(Span{}).abandonAt(at)
	}
}

// abandonAt closes a span whose real end is not known. It gets no duration,
// and its declared tokens do not count.
func (s Span) abandonAt(now int64) {
	if s.slot == nil {
		return
	}
	r := s.slot.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.ended() || r.spans.stopped {
		return
	}
	s.slot.generation++
	if s.slot.inWindow {
		s.slot.group.window.fail("markers of one of its steps were lost")
	}
	r.spans.release(s.slot, now)
}
