package profile

import (
	"errors"
	"reflect"
	"slices"
	"time"
)

// maxListed is several times the requests that scope puts in one batch.
const maxListed = 40_000

// requestColumns is how a recording stores a batch that holds nothing but the records
// of requests: a list for each field, in place of an object for each request. That is
// smaller, and several times as quick to write and to read, which matters at 360,000
// requests an hour. [Writer] and [Reader] convert, so their users see only batches.
//
// A list that would hold only zeros or empty strings is left out.
type requestColumns struct {
	Count    int                 `json:"count"`
	Unlisted int64               `json:"unlisted,omitzero"`
	Numbers  map[string][]int64  `json:"numbers,omitempty"`
	Texts    map[string][]string `json:"texts,omitempty"`
	// Attrs holds each set of attributes once. AttrsOf gives each request's position in it.
	Attrs   []Attrs `json:"attrs,omitempty"`
	AttrsOf []int   `json:"attrs_of,omitempty"`
}

// A storedRecord is one line of a recording.
type storedRecord struct {
	Record
	Listed *requestColumns `json:"listed,omitzero"`
}

// A column is one field of a request. Its name is part of the recording format.
type column[T comparable] struct {
	name string
	get  func(*Request) T
	set  func(*Request, T)
}

// asIs returns the column of a field that is stored as it is.
func asIs[T comparable](name string, field func(*Request) *T) column[T] {
	return column[T]{name, func(r *Request) T { return *field(r) }, func(r *Request, v T) { *field(r) = v }}
}

// sinceStart returns the column of a moment. It is stored as the time since the
// request's start, which has fewer digits.
func sinceStart(name string, field func(*Request) *int64) column[int64] {
	return column[int64]{name, func(r *Request) int64 { return *field(r) - r.Start }, func(r *Request, v int64) { *field(r) = r.Start + v }}
}

// bit returns the column of a field that is stored as 0 or 1.
func bit(name string, field func(*Request) *bool) column[int64] {
	get := func(r *Request) int64 {
		if *field(r) {
			return 1
		}
		return 0
	}
	return column[int64]{name, get, func(r *Request, v int64) { *field(r) = v != 0 }}
}

// numberColumns are read in this order, so "start" comes before those that count from it.
var numberColumns = []column[int64]{
	asIs("start", func(r *Request) *int64 { return &r.Start }),
	sinceStart("first", func(r *Request) *int64 { return &r.First }),
	sinceStart("last", func(r *Request) *int64 { return &r.Last }),
	sinceStart("end", func(r *Request) *int64 { return &r.End }),
	asIs("chunks", func(r *Request) *int64 { return &r.Chunks }),
	asIs("tpot", func(r *Request) *int64 { return &r.TPOT }),
	asIs("queue", func(r *Request) *int64 { return &r.Queue }),
	asIs("worst_gap", func(r *Request) *int64 { return &r.WorstGap }),
	asIs("prompt_tokens", func(r *Request) *int64 { return &r.PromptTokens }),
	asIs("cached_tokens", func(r *Request) *int64 { return &r.CachedTokens }),
	asIs("output_tokens", func(r *Request) *int64 { return &r.OutputTokens }),
	asIs("reasoning_tokens", func(r *Request) *int64 { return &r.ReasoningTokens }),
	bit("upstream", func(r *Request) *bool { return &r.Upstream }),
	bit("has_cached", func(r *Request) *bool { return &r.HasCached }),
	bit("has_queue", func(r *Request) *bool { return &r.HasQueue }),
	bit("uncounted", func(r *Request) *bool { return &r.Uncounted }),
	{"status", func(r *Request) int64 { return int64(r.Status) }, func(r *Request, v int64) { r.Status = int(v) }},
	{"started_at", startedAtNanos, setStartedAtNanos},
}

var textColumns = []column[string]{
	asIs("id", func(r *Request) *string { return &r.ID }),
	asIs("parent_id", func(r *Request) *string { return &r.ParentID }),
	asIs("outcome", func(r *Request) *string { return &r.Outcome }),
	asIs("label", func(r *Request) *string { return &r.Label }),
	asIs("error_kind", func(r *Request) *string { return &r.ErrorKind }),
	asIs("error", func(r *Request) *string { return &r.Error }),
}

func startedAtNanos(r *Request) int64 {
	if r.StartedAt.IsZero() {
		return 0
	}
	return r.StartedAt.UnixNano()
}

func setStartedAtNanos(r *Request, nanos int64) {
	if nanos != 0 {
		r.StartedAt = time.Unix(0, nanos).UTC()
	}
}

// holdsOnlyRequests reports whether b has records of requests, and nothing else.
func (b *Batch) holdsOnlyRequests() bool {
	rest := *b
	rest.Listed = nil
	rest.Unlisted = 0
	return len(b.Listed) > 0 && reflect.ValueOf(rest).IsZero()
}

func columnsOf(b *Batch) *requestColumns {
	c := &requestColumns{
		Count:    len(b.Listed),
		Unlisted: b.Unlisted,
		Numbers:  gather(numberColumns, b.Listed),
		Texts:    gather(textColumns, b.Listed),
	}
	if !slices.ContainsFunc(b.Listed, func(r Request) bool { return r.Attrs != Attrs{} }) {
		return c
	}
	positions := map[Attrs]int{}
	for i := range b.Listed {
		attrs := b.Listed[i].Attrs
		if _, seen := positions[attrs]; !seen {
			positions[attrs] = len(c.Attrs)
			c.Attrs = append(c.Attrs, attrs)
		}
		c.AttrsOf = append(c.AttrsOf, positions[attrs])
	}
	return c
}

// gather returns the lists of those columns that any request has a value for.
func gather[T comparable](columns []column[T], requests []Request) map[string][]T {
	var zero T
	lists := map[string][]T{}
	for _, col := range columns {
		var list []T
		for i := range requests {
			v := col.get(&requests[i])
			if v == zero {
				continue
			}
			if list == nil {
				list = make([]T, len(requests))
			}
			list[i] = v
		}
		if list != nil {
			lists[col.name] = list
		}
	}
	return lists
}

var errUneven = errors.New("the lists of a batch's requests do not match")

// batch returns the batch that was read from a line of that length. Every request
// takes some of the line, so a short line cannot ask for much memory.
func (c *requestColumns) batch(line int) (*Batch, error) {
	if c.Count < 0 || c.Count > min(line, maxListed) {
		return nil, errTooLarge
	}
	requests := make([]Request, c.Count)
	if !scatter(numberColumns, c.Numbers, requests) || !scatter(textColumns, c.Texts, requests) {
		return nil, errUneven
	}
	for i, position := range c.AttrsOf {
		if i >= len(requests) || position < 0 || position >= len(c.Attrs) {
			return nil, errUneven
		}
		requests[i].Attrs = c.Attrs[position]
	}
	return &Batch{Listed: requests, Unlisted: c.Unlisted}, nil
}

// scatter is the reverse of gather. It reports whether each list had the right length.
func scatter[T comparable](columns []column[T], lists map[string][]T, requests []Request) bool {
	for _, col := range columns {
		list := lists[col.name]
		if list != nil && len(list) != len(requests) {
			return false
		}
		for i := range requests {
			var v T
			if list != nil {
				v = list[i]
			}
			col.set(&requests[i], v)
		}
	}
	return true
}
