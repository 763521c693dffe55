package scopehttp

import (
	"net/http"
	"reflect"
	"strings"
)

// A writePath is what lies between the writer that Handler was given and the
// client. It decides when the bytes that are not flushed leave.
type writePath uint8

const (
	// direct is net/http's own writer.
	direct writePath = iota
	// throughMiddleware may or may not hold more than net/http does.
	throughMiddleware
	// throughGin is like throughMiddleware, but the handler can also reach the
	// writer without going through ours.
	throughGin
	// heldToReturn is http.TimeoutHandler's writer, which sends nothing until the
	// handler returns.
	heldToReturn
	// noServer is a writer with no connection, such as a test's recorder.
	noServer
)

// maxLayers bounds the walk through writers that wrap each other.
const maxLayers = 32

type unwrapper interface{ Unwrap() http.ResponseWriter }

// ginWriter is the part of gin's ResponseWriter that tells what was written.
type ginWriter interface {
	Status() int
	Size() int
	WriteHeaderNow()
}

func isWrapped(w http.ResponseWriter) bool {
	_, ok := w.(unwrapper)
	return ok
}

// anyLayer reports whether is holds for w, or for a writer that it wraps.
func anyLayer(w http.ResponseWriter, is func(http.ResponseWriter) bool) bool {
	for range maxLayers {
		if is(w) {
			return true
		}
		wrapped, ok := w.(unwrapper)
		if !ok {
			break
		}
		w = wrapped.Unwrap()
	}
	return false
}

func pathOf(w http.ResponseWriter, r *http.Request) writePath {
	_, isGin := w.(ginWriter)
	switch {
	case anyLayer(w, isTimeoutWriter):
		return heldToReturn
	case isGin:
		return throughGin
	case r.Context().Value(http.ServerContextKey) == nil:
		return noServer
	case isServerWriter(w):
		return direct
	default:
		return throughMiddleware
	}
}

// typeName returns the package and the name of what w points to. net/http's
// writers are not exported, and no method tells them from others.
func typeName(w http.ResponseWriter) (pkg, name string) {
	t := reflect.TypeOf(w)
	if t == nil || t.Kind() != reflect.Pointer {
		return "", ""
	}
	return t.Elem().PkgPath(), t.Elem().Name()
}

func isTimeoutWriter(w http.ResponseWriter) bool {
	pkg, name := typeName(w)
	return pkg == "net/http" && name == "timeoutWriter"
}

func isServerWriter(w http.ResponseWriter) bool {
	pkg, _ := typeName(w)
	return pkg == "net/http" || strings.HasSuffix(pkg, "/http2")
}

func canFlush(w http.ResponseWriter) bool {
	switch w.(type) {
	case http.Flusher, interface{ FlushError() error }:
		return true
	default:
		return false
	}
}

// withVisibleFlush returns w, or a writer whose flushes we can see. If w has no
// Flush of its own, http.ResponseController unwraps its way past our hooks.
func withVisibleFlush(w http.ResponseWriter) http.ResponseWriter {
	_, isFlusher := w.(http.Flusher)
	if isFlusher || !anyLayer(w, canFlush) {
		return w
	}
	if hijacker, ok := w.(http.Hijacker); ok {
		return flushingHijacker{flushingWriter{w}, hijacker}
	}
	return flushingWriter{w}
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
func (w flushingWriter) Flush()                      { _ = w.FlushError() } // Flush has no way to report it
func (w flushingWriter) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}

type flushingHijacker struct {
	flushingWriter
	http.Hijacker
}
