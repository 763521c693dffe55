package profile

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/scope/scope/internal/guard"
)

// These sizes, in bytes, are above what scope writes. The fold keeps only so many
// notes, names and phases, so bounding each one bounds what a foreign file can cost.
const (
	maxTick  = 1 << 20
	maxSmall = 512 << 10 // a header or a device
	maxNote  = 16 << 10
	maxName  = 300
	maxMeta  = 16 << 10
	// perMetaEntry is what an entry of a phase's meta costs beyond its text.
	perMetaEntry = 32
)

var errTooLarge = errors.New("a record or a name is larger than scope ever writes")

// decode reads one line of a recording, and refuses one that is too large.
func decode(line []byte) (Record, error) {
	if err := guard.CheckJSON(line); err != nil {
		return Record{}, err
	}
	var stored storedRecord
	if err := json.Unmarshal(line, &stored); err != nil {
		return Record{}, err
	}
	rec := stored.Record
	if stored.Listed != nil {
		batch, err := stored.Listed.batch(len(line))
		if err != nil {
			return Record{}, err
		}
		rec = Record{Batch: batch}
	}
	return rec, rec.checkSizes(len(line))
}

// checkSizes checks a record that was read from a line of that length.
func (r *Record) checkSizes(line int) error {
	if line <= maxName {
		return nil // Nothing in it can be too long.
	}
	switch {
	case len(r.Note) > maxNote,
		line > maxSmall && (r.Header != nil || r.Device != nil),
		r.Tick != nil && (line > maxTick || r.Tick.tooLarge()),
		r.Batch != nil && r.Batch.tooLarge():
		return errTooLarge
	}
	return nil
}

func longName(name string) bool { return len(name) > maxName }

func (t *Tick) tooLarge() bool {
	return longName(t.Source) ||
		slices.ContainsFunc(t.Values, func(v Value) bool { return longName(v.Name) }) ||
		slices.ContainsFunc(t.Groups, func(a Activity) bool { return longName(a.Group) })
}

func (b *Batch) tooLarge() bool {
	for key, table := range b.Attrs {
		if longName(key) || tableTooLarge(table) {
			return true
		}
	}
	for _, p := range b.Phases {
		if phaseTooLarge(p) {
			return true
		}
	}
	return tallyTooLarge(b.Requests) || tallyTooLarge(b.Upstream) || tableTooLarge(b.Labels) ||
		slices.ContainsFunc(b.Listed, requestTooLarge)
}

func tallyTooLarge(t *Tally) bool { return t != nil && len(t.FirstError) > maxNote }

func tableTooLarge(table map[string]*Tally) bool {
	for name, t := range table {
		if longName(name) || tallyTooLarge(t) {
			return true
		}
	}
	return false
}

func requestTooLarge(r Request) bool {
	for key, value := range r.Attrs.All() {
		if longName(key) || longName(value) {
			return true
		}
	}
	return len(r.Error) > maxNote || slices.ContainsFunc([]string{r.ID, r.ParentID, r.Outcome, r.ErrorKind, r.Label}, longName)
}

func phaseTooLarge(p Phase) bool {
	meta := 0
	for key, value := range p.Meta {
		meta += len(key) + len(value) + perMetaEntry
	}
	return longName(p.Name) || longName(p.Group) || meta > maxMeta
}
