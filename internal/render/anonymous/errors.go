package anonymous

import (
	"reflect"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

// An error's message is written by a program and not by scope, so it may name
// anything. More is cut out of it than out of other text.

// collectErrors adds to messages every error that can be reached from v: the run's
// own, each request's, and the first of each set of requests.
func collectErrors(v reflect.Value, messages map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		collectErrors(v.Elem(), messages)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			collectErrors(item, messages)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if strings.HasSuffix(field.Name, "Error") && field.Type.Kind() == reflect.String {
				messages[v.Field(i).String()] = true
			} else if field.IsExported() {
				collectErrors(v.Field(i), messages)
			}
		}
	}
}

// errorPairs lists the messages that must change, each followed by its replacement.
// Replacing a whole message also reaches the findings that quote it.
func (f *Filter) errorPairs(run *profile.Run, messages []string) (pairs []string) {
	var private []string
	for key, values := range run.Attrs {
		if !isPublicAttr(key) {
			private = append(private, longestFirst(values)...)
		}
	}
	for i := range run.Slowest {
		private = append(private, privateValues(&run.Slowest[i])...)
	}
	for _, message := range messages {
		if changed := f.errorText(message, private); changed != message {
			pairs = append(pairs, message, changed)
		}
	}
	return pairs
}

// privateValues returns a request's IDs and attributes, which its error may quote.
func privateValues(r *profile.Request) []string {
	values := []string{r.ID, r.ParentID}
	for key, value := range r.Attrs.All() {
		if !isPublicAttr(key) {
			values = append(values, value)
		}
	}
	return values
}

// errorText cuts out of a message whatever may be a host's name, and the private values.
func (f *Filter) errorText(message string, private []string) string {
	if message == "" {
		return ""
	}
	cut := cutWords(anyWord(hostsInError(message)), f.text(message))
	longestToShortest := func(a, b string) int { return len(b) - len(a) }
	for _, value := range slices.SortedFunc(slices.Values(private), longestToShortest) {
		if isDistinctive(value) {
			cut = strings.ReplaceAll(cut, value, gone)
		}
	}
	return cut
}
