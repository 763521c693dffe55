package phase

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/text"
)

// A forwarder passes spans and timers to a profile in another process. It
// writes at once, since the program has no Stop at which to flush.
type forwarder struct {
	send func(marker.Event)
	ids  atomic.Int64
}

// NewForwarder returns a Recorder that keeps nothing, and appends its spans and
// timers to the file of markers at path.
func NewForwarder(path string) (*Recorder, error) {
	send, err := marker.Sender(path)
	if err != nil {
		return nil, err
	}
	return &Recorder{clock: newClock(), forward: &forwarder{send: send}}, nil
}

func (f *forwarder) newID() string { return fmt.Sprint(os.Getpid(), "-", f.ids.Add(1)) }

// emit stamps an event with the time, less age.
func (f *forwarder) emit(e marker.Event, age int64) {
	e.T = json.Number(strconv.FormatInt(nanotime()-age, 10))
	f.send(e)
}

func (f *forwarder) begin(kind, id, name string, opts []Option) {
	name = text.Clip(name, maxName)
	e := marker.Event{Event: kind, ID: id, Phase: &name}
	for i := range opts {
		if o := &opts[i]; o.kind == groupOption {
			e.Group = text.Clip(o.name, maxName)
		} else if o.kind == tokensOption {
			e.Tokens = o.n
		}
	}
	e.Meta, _ = encodeAllMeta(opts)
	f.emit(e, 0)
}

// tell forwards an event of a timer, if it has a forwarder.
func (t *Timer) tell(e marker.Event) {
	if t != nil && t.id != "" {
		e.ID = t.id
		t.r.forward.emit(e, 0)
	}
}
