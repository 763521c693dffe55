// Package guard keeps scope's failures and delays away from the host program,
// which is the program that scope measures.
//
// Every layer uses it. [Call] and [Go] turn a panic into an error or a note,
// [Wait] puts a limit on waiting, [Warn] logs without trusting the program's log
// handler, and [CheckJSON] refuses a file that would take too much memory.
package guard

import (
	"fmt"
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

// describe turns a panic's value into text. Only errors and strings are printed,
// because fmt overflows the stack on a value that refers to itself.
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

// Wait waits until every channel in done is closed, for at most limit. It
// reports whether they all were.
func Wait(limit time.Duration, done ...<-chan struct{}) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for _, c := range done {
		select {
		case <-c:
		case <-timer.C:
			// On a busy machine, the timer and the channels can be ready together.
			return allClosed(done)
		}
	}
	return true
}

func allClosed(done []<-chan struct{}) bool {
	for _, c := range done {
		if !Closed(c) {
			return false
		}
	}
	return true
}

// Closed reports whether done has been closed. It does not wait.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Repeat calls f at intervals, on a goroutine of its own, until stop is called.
// stop waits for a call that is under way. If f panics, the calls end and note
// is told that what stopped.
func Repeat(what string, note func(string), interval time.Duration, f func()) (stop func()) {
	quit := make(chan struct{})
	done := Go(what, note, func() {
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
