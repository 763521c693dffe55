package scope

import (
	"context"
	"iter"
)

// TimeFunc returns a callback that counts a token on t, then calls f. The
// caller ends t, since only it knows when the engine has finished.
func TimeFunc[T, R any](t *TokenTimer, f func(T) R) func(T) R {
	return func(token T) R {
		t.Token()
		return f(token)
	}
}

// TimeSeq counts each value of seq as a token, and ends t with it. Leaving the
// loop early cancels the request.
func TimeSeq[T any](t *TokenTimer, seq iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		// This counts only if the loop is left early, since only the first end does.
		defer t.Fail(context.Canceled)
		for token := range seq {
			t.Token()
			if !yield(token) {
				return
			}
		}
		t.End()
	}
}

// TimeSeq2 is [TimeSeq] for a sequence that can fail. An error fails the
// request, and is passed on.
func TimeSeq2[T any](t *TokenTimer, seq iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		defer t.Fail(context.Canceled)
		for token, err := range seq {
			if err == nil {
				t.Token()
			} else {
				t.Fail(err)
			}
			if !yield(token, err) {
				return
			}
		}
		t.End()
	}
}

// TimeChan is [TimeSeq] for a channel: range over it in place of c. It starts
// no goroutine, so a token is timed when the loop receives it.
func TimeChan[T any](t *TokenTimer, c <-chan T) iter.Seq[T] {
	return TimeSeq(t, func(yield func(T) bool) {
		for token := range c {
			if !yield(token) {
				return
			}
		}
	})
}
