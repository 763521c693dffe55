// Package guard keeps scope's failures and delays away from the host program.
package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/scope/scope/internal/mask"
)

// Call runs f, and returns its panic as an error.
func Call(f func()) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %s", describe(v))
		}
	}()
	f()
	return nil
}

// describe prints only what cannot be cyclic: fmt would overflow the stack.
func describe(v any) string {
	switch v := v.(type) {
	case error:
		return mask.Error(v)
	case string:
		return mask.Text(v)
	}
	return fmt.Sprintf("a value of type %T", v)
}

// Go runs f on a new goroutine, and tells note if it panics. The channel is
// closed when f has ended, in whatever way.
func Go(what string, note func(string), f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := Call(f); err != nil {
			note(fmt.Sprintf("%s stopped: %v", what, err))
		}
	}()
	return done
}

// Wait waits for all of done, for at most limit, and reports whether they ended.
func Wait(limit time.Duration, done ...<-chan struct{}) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for _, c := range done {
		select {
		case <-c:
		case <-timer.C:
			return !slices.ContainsFunc(done, Open) // on a busy machine, both can be ready
		}
	}
	return true
}

// Open reports whether done has not been closed yet.
func Open(done <-chan struct{}) bool {
	select {
	case <-done:
		return false
	default:
		return true
	}
}

// Every calls f at intervals on a goroutine of its own, until stop, which waits
// for a call under way. A panic ends the calls.
func Every(interval time.Duration, f func()) (stop func()) {
	quit := make(chan struct{})
	done := Go("", func(string) {}, func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-quit:
				return
			case <-ticker.C:
				f()
			}
		}
	})
	return func() {
		close(quit)
		<-done
	}
}
