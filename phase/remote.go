package phase

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxRemoteOpen   = 1 << 14
	maxRemoteGauges = 32
	// maxDelay is how late a marker can come without a note.
	maxDelay = 250 * time.Millisecond
)

// A Remote applies another process's markers to a Recorder. It is for one
// goroutine at a time.
type Remote struct {
	r      *Recorder
	open   map[string]*remoteItem // by id
	gauges map[string]bool

	senders  senders
	markFrom string // the sender of the open mark
}

// A remoteItem is an open phase or, if it has a timer, an open request.
type remoteItem struct {
	span   Span
	timer  *Timer
	start  int64
	from   string // the sender that began it, or "" if its lines have no numbers
	status int    // a request's HTTP status so far, or 0
}

// NewRemote returns a Remote for r.
func (r *Recorder) NewRemote() *Remote {
	return &Remote{r: r, open: map[string]*remoteItem{}, gauges: map[string]bool{}}
}

// Apply takes one line of markers, and says what is wrong with it. A line may
// count in spite of an error, as when only one of its fields is not known.
func (m *Remote) Apply(line []byte) error {
	e, err := marker.Parse(line)
	if e == nil {
		return err
	}
	at := m.timeOf(e)
	loss := m.checkNumber(e, at)

	item := m.open[e.ID]
	ofRequest := e.Event == marker.Request || (item != nil && item.timer != nil)
	err = m.applyEvent(e, at)
	switch {
	case err == nil:
		err = e.Unused(ofRequest)
	case errors.Is(err, errNotOpen) && m.senders.hasLost(e.From):
		err = nil // It belongs to something that the loss took, and that has been told.
	}
	return errors.Join(loss, err)
}

// timeOf returns an event's time on the Recorder's clock.
func (m *Remote) timeOf(e *marker.Event) int64 {
	now := m.r.now()
	if e.T == 0 {
		return now
	}
	if e.T < m.r.base || e.T > m.r.base+now {
		m.r.addNote("some markers' times were not on the monotonic clock; they were timed on arrival")
		return now
	}
	return e.T - m.r.base
}

var (
	errNotOpen = errors.New("nothing with its id is open")
	errNoPhase = errors.New(`it has no "phase"`)
)

func (m *Remote) applyEvent(e *marker.Event, at int64) error {
	if err := e.CheckKind(); err != nil {
		return err
	}
	switch e.Event {
	case marker.Mark:
		return m.mark(e, at)
	case marker.Begin, marker.Request:
		return m.begin(e, at)
	case marker.Gauge:
		return m.gauge(e)
	case marker.Note:
		m.r.Add(profile.Record{Note: "the program says: " + mask.Text(e.Name)})
		return nil
	case marker.Lost:
		m.doubt(at)
		return nil
	case marker.Over:
		m.abandonDoubted()
		return nil
	case marker.Sync:
		return nil
	}

	item, ok := m.open[e.ID]
	switch {
	case !ok:
		return errNotOpen
	case item.timer != nil:
		return m.requestEvent(item, e, at)
	}
	return m.spanEvent(item.span, e, at)
}

func (m *Remote) mark(e *marker.Event, at int64) error {
	if e.Phase == nil && e.Tokens == 0 {
		return errNoPhase
	}
	last := m.r.swapMark(Span{})
	beginsNext := e.Phase != nil && *e.Phase != ""
	if !beginsNext && e.Tokens > 0 {
		if last.slot == nil {
			return errors.New("it gives tokens to a mark, but none is open")
		}
		last.AddTokens(e.Tokens)
	}
	if e.Phase == nil {
		m.r.swapMark(last)
		return nil
	}

	m.noteIfLate(at)
	if last.slot != nil {
		last.endAt(at)
	}
	if beginsNext {
		m.r.swapMark(m.r.beginAt(*e.Phase, options(e), at))
		m.markFrom = e.From
	}
	return nil
}

// begin opens a phase or a request.
func (m *Remote) begin(e *marker.Event, at int64) error {
	_, inUse := m.open[e.ID]
	switch {
	case e.ID == "":
		return errors.New(`it has no "id"`)
	case inUse:
		return errors.New("its id is in use")
	case len(m.open) >= maxRemoteOpen:
		return fmt.Errorf("%d phases and requests are open already", maxRemoteOpen)
	case e.Event == marker.Request:
		m.beginRequest(e, at)
		return nil
	case e.Phase == nil:
		return errNoPhase
	}
	m.noteIfLate(at)
	if span := m.r.beginAt(*e.Phase, options(e), at); span.slot != nil {
		m.open[e.ID] = &remoteItem{span: span, start: at, from: e.From}
	}
	return nil
}

func (m *Remote) spanEvent(span Span, e *marker.Event, at int64) error {
	if e.Event != marker.Add && e.Event != marker.End {
		return fmt.Errorf(`its id is a phase's, which takes "add" and "end" but not %q`, e.Event)
	}
	span.AddTokens(e.Tokens)
	if e.Event == marker.End {
		m.noteIfLate(at)
		span.endAt(at)
		delete(m.open, e.ID)
	}
	return nil
}

// noteIfLate warns of an event that is long past. The ticks that have been taken
// since cannot be changed, so they show it as happening only now.
func (m *Remote) noteIfLate(at int64) {
	if m.r.now()-at > int64(maxDelay) {
		m.r.addNote("some markers were read over 250 ms late; the timings of each phase and request are right, but rates, charts and the groups' figures may be off by the delay")
	}
}

// options returns the options of the phase that e begins.
func options(e *marker.Event) []Option {
	opts := []Option{Group(e.Group), Tokens(e.Tokens)}
	for _, key := range slices.Sorted(maps.Keys(e.Meta)) {
		// Anything but a string stays as it was written, which keeps a large integer whole.
		var value any = e.Meta[key]
		var s string
		if e.Meta[key][0] == '"' && json.Unmarshal(e.Meta[key], &s) == nil {
			value = s
		}
		opts = append(opts, Meta(key, value))
	}
	return opts
}

func (m *Remote) gauge(e *marker.Event) error {
	name := text.Clip(e.Name, maxName)
	switch {
	case name == "" || e.Value == nil:
		return errors.New(`a gauge needs a "name", and a "value" that is a number`)
	case !m.gauges[name] && len(m.gauges) >= maxRemoteGauges:
		return fmt.Errorf("there are %d gauges already", maxRemoteGauges)
	}
	m.gauges[name] = true
	m.r.Sample(series.GaugeSource, time.Now(), profile.Values{{Name: name, V: *e.Value}})
	return nil
}
