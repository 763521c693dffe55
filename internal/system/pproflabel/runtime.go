package pproflabel

import (
	"context"
	"reflect"
	"runtime/pprof"
	"unsafe"
)

// labels points to a set of labels in package pprof's own form, or is nil for
// none. Nothing here depends on what that form is.
type labels unsafe.Pointer

// Package pprof can set a goroutine's labels from a context, but no public API
// reads them back, or tells one goroutine from another. A phase is given no
// context, so without these two it could restore neither the phase around it nor
// the program's own labels. The runtime keeps both for outside use: see
// go.dev/issue/67401.

//go:linkname goroutineLabels runtime/pprof.runtime_getProfLabel
func goroutineLabels() labels

//go:linkname setGoroutineLabels runtime/pprof.runtime_setProfLabel
func setGoroutineLabels(labels)

// Package pprof stores labels in a context under this key, as a pointer to this type.
var contextKey, labelsType = findContextKey()

// A keySpy is a context that remembers the key that it was asked for.
type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

func findContextKey() (key any, pointee reflect.Type) {
	spy := &keySpy{Context: context.Background()}
	ctx := pprof.WithLabels(spy, pprof.Labels())
	return spy.key, reflect.TypeOf(ctx.Value(spy.key)).Elem()
}

// contextLabels returns the labels that ctx carries.
func contextLabels(ctx context.Context) labels {
	value := ctx.Value(contextKey)
	if value == nil {
		return nil
	}
	return labels(reflect.ValueOf(value).UnsafePointer())
}

// withLabels returns a context that carries l in place of the labels of ctx.
func withLabels(ctx context.Context, l labels) context.Context {
	if l == nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey, reflect.NewAt(labelsType, unsafe.Pointer(l)).Interface())
}

// merge returns a new set with the labels of first, those of second, and the
// group. Where a key is in several, the later one wins.
func merge(first, second labels, group string) labels {
	var pairs []string
	pprof.ForLabels(withLabels(context.Background(), second), func(key, value string) bool {
		pairs = append(pairs, key, value)
		return true
	})
	pairs = append(pairs, Key, group)
	return contextLabels(pprof.WithLabels(withLabels(context.Background(), first), pprof.Labels(pairs...)))
}
