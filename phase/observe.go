package phase

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// An Observer hears of each request on the goroutine that ends it. The
// request's times count from origin.
type Observer func(ctx context.Context, origin time.Time, request profile.Request)

// observers is a list that is replaced whole when it changes, so that ending a
// request reads it without a lock.
type observers struct {
	mu   sync.Mutex // for changes
	list atomic.Pointer[[]*Observer]
}

func (o *observers) current() []*Observer {
	if list := o.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (o *observers) add(observer *Observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := append(slices.Clone(o.current()), observer)
	o.list.Store(&list)
}

func (o *observers) remove(observer *Observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(o.current()), func(other *Observer) bool { return other == observer })
	o.list.Store(&list)
}

// Observe adds an observer, until remove is called or the Recorder stops.
func (r *Recorder) Observe(o Observer) (remove func()) {
	r.observers.add(&o)
	return func() { r.observers.remove(&o) }
}

// notify tells the observers of a request that has been counted.
func (r *Recorder) notify(t *Timer) {
	// The program may keep the timer for long, and a context can hold much.
	ctx := t.ctx
	t.ctx = nil
	observers := r.observers.current()
	if len(observers) == 0 || r.requests.isStopped() {
		return
	}
	if ctx == nil {
		ctx = context.Background()
	}

	request := t.record
	if request.Outcome == profile.OutcomeOK && request.Chunks > 1 {
		request.Gaps = &profile.Sketch{}
		t.stream.gaps.addTo(request.Gaps)
	}
	// This origin follows steps of the wall clock, as the times of a trace must.
	origin := time.Now().Add(-time.Duration(r.now()))
	for _, observe := range observers {
		if err := guard.Call(func() { (*observe)(ctx, origin, request) }); err != nil {
			r.Add(profile.Record{Note: "a request was not exported after a " + err.Error()})
		}
	}
}
