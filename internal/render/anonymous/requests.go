package anonymous

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/scope/scope/profile"
)

// ownID is the ID that scope gives a request that has none. It tells nothing.
var ownID = regexp.MustCompile(`^scope-\d+$`)

// Request changes one request, in the same way as those within the run.
func (f *Filter) Request(r *profile.Request) {
	if f == nil {
		return
	}
	r.Error = f.errorText(r.Error, privateValues(r))
	r.ErrorKind = f.errorKind(r.ErrorKind)
	r.ID = f.id(r.ID)
	r.ParentID = f.id(r.ParentID)
	r.Label = f.Name(r.Label)
	r.Attrs = f.attrs(r.Attrs)
}

// plainKind matches scope's own kinds of error, such as "timeout" and "429".
var plainKind = regexp.MustCompile(`^(?:[a-z_]+|\d+)$`)

// errorKind changes a kind that a program or a server worded for itself.
func (f *Filter) errorKind(kind string) string {
	if plainKind.MatchString(kind) {
		return kind
	}
	return f.Name(kind)
}

func (f *Filter) errorCounts(counts profile.Counts) (changed profile.Counts) {
	byKind := counts.Map()
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		changed.Add(f.errorKind(kind), byKind[kind])
	}
	return changed
}

// isDistinctive reports whether a value is long enough to be looked for within a text.
func isDistinctive(value string) bool { return len(value) >= 4 }

// id replaces an ID, by which a request could be found in its owner's logs and traces.
func (f *Filter) id(id string) string {
	if id == "" || ownID.MatchString(id) {
		return id
	}
	return f.pseudonym("request", id)
}

func (f *Filter) attrs(attrs profile.Attrs) (changed profile.Attrs) {
	for key, value := range attrs.All() {
		changed = changed.With(f.Name(key), f.attrValue(key, value))
	}
	return changed
}

// isPublicAttr reports whether an attribute describes the work. Any other may
// name a customer, a user or a machine.
func isPublicAttr(key string) bool { return key == "model" || key == "route" }

func (f *Filter) attrValue(key, value string) string {
	switch {
	case value == profile.Other: // It holds the values past the cap, taken together.
		return value
	case isPublicAttr(key):
		return f.Name(value)
	}
	return f.pseudonym(f.Name(key), value)
}

// pseudonym is the same for the same value, within one Filter. It needs no table,
// which would grow with the number of requests.
func (f *Filter) pseudonym(kind, value string) string {
	sum := sha256.Sum256([]byte(f.key + value))
	return fmt.Sprintf("%s-%x", kind, sum[:5])
}

// mentionPairs lists the ways in which a finding or a note may mention a request
// or an attribute's value, each followed by its replacement. A bare value is not
// among them, since it may be a common word.
func (f *Filter) mentionPairs(run *profile.Run) (pairs []string) {
	for _, request := range run.Slowest {
		if len(request.ID) >= 8 {
			pairs = append(pairs, request.ID, f.id(request.ID))
		}
	}
	for key, values := range run.Attrs {
		if isPublicAttr(key) {
			continue
		}
		for _, value := range longestFirst(values) {
			if value == profile.Other {
				continue
			}
			pseudonym := f.pseudonym(cutPatterns(key), value)
			pairs = append(pairs, strconv.Quote(value), strconv.Quote(pseudonym))
			pairs = append(pairs, key+"="+value, key+"="+pseudonym)
			if isDistinctive(value) {
				pairs = append(pairs, key+" "+value, key+" "+pseudonym)
			}
		}
	}
	return pairs
}

// longestFirst sorts a map's keys so that none comes after its own beginning.
func longestFirst[T any](m map[string]T) []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int { return len(b) - len(a) })
}
