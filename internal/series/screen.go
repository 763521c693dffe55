package series

import "github.com/scope/scope/profile"

// These bound what a foreign file can make a Screen remember.
const (
	maxScreenedCards    = 64
	maxScreenedCounters = 1024
)

// A Screen applies the readings' limits to a run's records, as the fold does. Charts
// and samples use one, so that they do not show what the figures leave out. The zero
// Screen is ready for use.
type Screen struct {
	host     profile.Host
	cards    map[string]*profile.Device // by source
	counters map[counterKey]*counterState
}

type counterKey struct{ source, name string }

// A counterState is a counter's last reading. Times are in nanoseconds.
type counterState struct {
	value    float64
	at, took int64
	// jumps is the sum of the rises that cannot be right.
	jumps float64
}

// Follow learns the machine and its cards. It ignores every other kind of record.
func (s *Screen) Follow(r profile.Record) {
	switch {
	case r.Host != nil:
		s.host = *r.Host
	case r.Device != nil && len(s.cards) < maxScreenedCards:
		if s.cards == nil {
			s.cards = map[string]*profile.Device{}
		}
		s.cards[GPUPrefix+r.Device.UUID] = r.Device
	}
}

// Check returns one of a tick's values as it may be shown, or false if it is past
// its limit. After a counter has jumped, its values are given without the jump.
func (s *Screen) Check(t *profile.Tick, v profile.Value) (value float64, ok bool) {
	if t.Source == GaugeSource {
		return v.V, true // The program's own gauges have no limits.
	}
	row := Find(t.Source, v.Name)
	if row == nil || row.Limit.Most == nil {
		return v.V, true
	}
	card := s.cards[t.Source]
	if row.Kind != Counter {
		return v.V, row.Limit.AllowsValue(&s.host, card, v.V)
	}

	key := counterKey{t.Source, v.Name}
	last := s.counters[key]
	if last == nil {
		s.begin(key, t, v.V)
		return v.V, true
	}
	rise := v.V - last.value
	ok = row.Limit.AllowsRise(&s.host, card, rise, max(t.T-last.at, 0)+last.took)
	if !ok {
		last.jumps += rise
	}
	last.read(t, v.V)
	return v.V - last.jumps, ok
}

func (s *Screen) begin(key counterKey, t *profile.Tick, value float64) {
	if len(s.counters) >= maxScreenedCounters {
		return
	}
	if s.counters == nil {
		s.counters = map[counterKey]*counterState{}
	}
	s.counters[key] = &counterState{}
	s.counters[key].read(t, value)
}

func (c *counterState) read(t *profile.Tick, value float64) {
	c.value = value
	c.at = t.T
	c.took = t.Took
	if t.Summary {
		c.took = 0 // A summary's Took is the interval that it stands for.
	}
}
