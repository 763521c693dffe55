package guard

import (
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// logWait is how long a caller waits for the log handler. A handler that
	// works takes far less, so its lines appear in order and before an exit.
	logWait = 100 * time.Millisecond
	// maxLogging bounds the goroutines that a handler which hangs can hold.
	maxLogging = 16
)

// logging counts the messages that the handler has not finished with.
var logging atomic.Int32

// Warn logs a message through log/slog, with the prefix "scope: ". The handler
// is the program's own code, so it runs on another goroutine, where it can hang
// or panic without harm to the caller.
func Warn(message string) {
	waiting := logging.Add(1)
	if waiting > maxLogging {
		logging.Add(-1)
		return
	}
	// If the handler panics, there is nowhere left to say so.
	done := Go("logging", func(string) {}, func() {
		defer logging.Add(-1)
		slog.Warn("scope: " + message)
	})
	Wait(logWait, done)
}
