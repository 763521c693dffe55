package profile

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/scope/scope/internal/guard"
)

// These are above what scope writes. They bound what a reader of a foreign file
// keeps: it keeps only so many notes, names and phases.
const (
	maxTick      = 1 << 20
	maxSmall     = 512 << 10 // a header or a device
	maxNote      = 16 << 10
	maxName      = 300
	maxMeta      = 16 << 10
	perMetaEntry = 32
)

var errTooLarge = errors.New("a record or a name is larger than scope ever writes")

func decode(line []byte) (rec Record, err error) {
	if err = guard.CheckJSON(line); err == nil {
		err = json.Unmarshal(line, &rec)
	}
	if err == nil {
		err = rec.checkSizes(len(line))
	}
	return rec, err
}

func (r *Record) checkSizes(line int) error {
	long := func(name string) bool { return len(name) > maxName }
	bad := len(r.Note) > maxNote || (line > maxSmall && (r.Header != nil || r.Device != nil))
	if t := r.Tick; t != nil && line > maxName {
		bad = bad || line > maxTick || long(t.Source) ||
			slices.ContainsFunc(t.Values, func(v Value) bool { return long(v.Name) }) ||
			slices.ContainsFunc(t.Groups, func(a Activity) bool { return long(a.Group) })
	}
	if b := r.Batch; b != nil && line > maxName {
		bad = bad || slices.ContainsFunc(b.Listed, func(r Request) bool { return long(r.Label) || long(r.Outcome) })
		for _, t := range append(slices.Collect(maps.Values(b.Labels)), b.Requests, b.Upstream) {
			bad = bad || (t != nil && len(t.FirstError) > maxNote)
		}
		for label := range b.Labels {
			bad = bad || long(label)
		}
		for _, p := range b.Phases {
			size := 0
			for key, value := range p.Meta {
				size += len(key) + len(value) + perMetaEntry
			}
			bad = bad || long(p.Name) || long(p.Group) || size > maxMeta
		}
	}
	if bad {
		return errTooLarge
	}
	return nil
}
