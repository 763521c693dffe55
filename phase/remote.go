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
)

// A Remote applies another process's markers to a Recorder. It is for one
// goroutine at a time.
type Remote struct {
	r      *Recorder
	spans  map[string]Span
	timers map[string]*Timer
	gauges map[string]bool
}

// NewRemote returns a Remote for r.
func (r *Recorder) NewRemote() *Remote {
	return &Remote{r, map[string]Span{}, map[string]*Timer{}, map[string]bool{}}
}

// Apply takes one line of markers, and says what is wrong with it.
func (m *Remote) Apply(line []byte) error {
	e, err := marker.Parse(line)
	if e == nil {
		return err
	}
	if e.Tokens < 0 || len(e.ID) > maxName {
		return errors.New("a count or an id is out of range")
	}
	at := m.r.now()
	if t, err := e.T.Float64(); err == nil {
		if then := int64(t) - m.r.base; then >= 0 && then <= at && m.r.fake == nil {
			at = then
		} else {
			m.r.Add(profile.Record{Note: "some markers' times were not on the monotonic clock; they were timed on arrival"})
		}
	}
	switch e.Event {
	case marker.Mark:
		return m.mark(e, at)
	case marker.Begin, marker.Request:
		return m.begin(e, at)
	case marker.Gauge:
		return m.gauge(e)
	}
	if span, ok := m.spans[e.ID]; ok && (e.Event == marker.Add || e.Event == marker.End) {
		if span.AddTokens(e.Tokens); e.Event == marker.End {
			span.endAt(at)
			delete(m.spans, e.ID)
		}
		return nil
	}
	return m.timerEvent(e, at)
}

func options(e *marker.Event) []Option {
	opts := []Option{Group(e.Group), Tokens(e.Tokens)}
	for _, key := range slices.Sorted(maps.Keys(e.Meta)) {
		var value any
		_ = json.Unmarshal(e.Meta[key], &value) // it was valid within its line
		if _, isText := value.(string); !isText {
			value = e.Meta[key] // which keeps a large integer whole
		}
		opts = append(opts, Meta(key, value))
	}
	return opts
}

func (m *Remote) mark(e *marker.Event, at int64) error {
	if e.Phase == nil && e.Tokens == 0 {
		return errors.New(`it has no "phase"`)
	}
	last := m.r.swapMark(Span{})
	if e.Phase == nil {
		last.AddTokens(e.Tokens)
		m.r.swapMark(last)
		return nil
	}
	if last.slot != nil {
		last.endAt(at)
	}
	if *e.Phase != "" {
		m.r.swapMark(m.r.beginAt(*e.Phase, options(e), at))
	}
	return nil
}

func (m *Remote) begin(e *marker.Event, at int64) error {
	_, isSpan := m.spans[e.ID]
	switch {
	case e.ID == "" || isSpan || m.timers[e.ID] != nil:
		return errors.New("its id is missing or in use")
	case len(m.spans)+len(m.timers) >= maxRemoteOpen:
		return fmt.Errorf("%d phases and requests are open already", maxRemoteOpen)
	case e.Event == marker.Request:
		t := &Timer{r: m.r, clock: m.r.clock, tracked: -1, warmup: e.Warmup}
		t.stream.start, m.timers[e.ID] = at, t
		m.r.enlist(t)
	case e.Phase == nil:
		return errors.New(`it has no "phase"`)
	default:
		if span := m.r.beginAt(*e.Phase, options(e), at); span.slot != nil {
			m.spans[e.ID] = span
		}
	}
	return nil
}

func (m *Remote) timerEvent(e *marker.Event, at int64) error {
	t := m.timers[e.ID]
	if t == nil {
		return fmt.Errorf("event %.32q is of nothing that is open", e.Event)
	}
	at = max(at, t.stream.start)
	how, ends := map[string]outcome{marker.End: ended, marker.Fail: failed, marker.Cancel: cancelled}[e.Event]
	switch {
	case ends:
		t.endAt(at, how, mask.Text(e.Name))
		delete(m.timers, e.ID)
	case e.Event == marker.Token || e.Event == marker.Reasoning:
		t.add(at, int64(max(e.Tokens, 1)), e.Event == marker.Token)
	case e.Event == marker.Admit:
		t.admitAt(at)
	case e.Event == marker.Usage:
		t.Usage(e.Prompt, e.Tokens)
	case e.Event == marker.Label:
		t.SetLabel(e.Name)
	default:
		return fmt.Errorf("event %.32q is not known", e.Event)
	}
	return nil
}

func (m *Remote) gauge(e *marker.Event) error {
	name := text.Clip(e.Name, maxName)
	if name == "" || e.Value == nil || (!m.gauges[name] && len(m.gauges) >= maxRemoteGauges) {
		return fmt.Errorf("a gauge needs a name and a value, and there can be %d", maxRemoteGauges)
	}
	m.gauges[name] = true
	m.r.Sample(series.GaugeSource, time.Now(), profile.Values{{Name: name, V: *e.Value}})
	return nil
}
