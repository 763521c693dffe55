package query

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A Filter says which requests are wanted, and in what order. The zero Filter
// wants every request that the program served, in the order in which they ended.
type Filter struct {
	// ID keeps the request with that ID, and the upstream calls made for it.
	ID string
	// Outcome keeps those that ended so.
	Outcome string
	// Attrs keeps those that have every one of these, each written "key=value".
	Attrs []string
	// Upstream keeps a gateway's upstream calls in place of the requests that it served.
	Upstream bool
	// Sort names the figure to list them by, the highest first. It is one of [Sorts].
	Sort string
	// Slowest keeps only the first so many in that order, if it is not 0.
	Slowest int
}

// Sorts names the figures that requests can be listed by.
var Sorts = []string{"latency", "ttft", "gap"}

var outcomes = []string{profile.OutcomeOK, profile.OutcomeFailed, profile.OutcomeCancelled, profile.OutcomeEmpty, profile.OutcomeWarmup}

// Check returns what is wrong with a filter that someone typed.
func (f Filter) Check() error {
	if f.Sort != "" && !slices.Contains(Sorts, f.Sort) {
		return fmt.Errorf("sort is one of %s, not %.40q", strings.Join(Sorts, ", "), f.Sort)
	}
	if f.Outcome != "" && !slices.Contains(outcomes, f.Outcome) {
		return fmt.Errorf("outcome is one of %s, not %.40q", strings.Join(outcomes, ", "), f.Outcome)
	}
	if f.Slowest < 0 {
		return errors.New("slowest takes a number of requests, 1 or more")
	}
	for _, attr := range f.Attrs {
		if !strings.Contains(attr, "=") {
			return fmt.Errorf("attr takes KEY=VALUE, such as tenant=acme, not %.40q", attr)
		}
	}
	return nil
}

// maxName is the length in bytes at which a timer cuts an ID or an attribute's value.
const maxName = 128

// asStored cuts the filter's names as a timer does, so that a long one can be given whole.
func (f Filter) asStored() Filter {
	f.ID = text.Clip(f.ID, maxName)
	f.Attrs = slices.Clone(f.Attrs)
	for i, attr := range f.Attrs {
		key, value := splitAttr(attr)
		f.Attrs[i] = key + "=" + text.Clip(value, maxName)
	}
	return f
}

func (f Filter) matches(r *profile.Request) bool {
	if f.Outcome != "" && r.Outcome != f.Outcome {
		return false
	}
	for _, attr := range f.Attrs {
		key, want := splitAttr(attr)
		got := r.Attrs.Get(key)
		if key == summary.Labels {
			got = cmp.Or(got, r.Label)
		}
		if got != want {
			return false
		}
	}
	if f.ID == "" {
		return r.Upstream == f.Upstream
	}
	related := r.ID == f.ID || r.ParentID == f.ID
	return related && (r.Upstream || !f.Upstream)
}

func splitAttr(attr string) (key, value string) {
	key, value, _ = strings.Cut(attr, "=")
	return key, value
}

// sorted reports whether the requests are wanted by a figure, and not as they ended.
func (f Filter) sorted() bool { return f.Sort != "" || f.Slowest > 0 }

// figure returns the nanoseconds that r is sorted by, or -1 if it has no such figure.
func (f Filter) figure(r *profile.Request) int64 {
	switch f.Sort {
	case "ttft":
		if ttft, measured := r.TTFT(); measured {
			return int64(ttft)
		}
		return -1
	case "gap":
		return cmp.Or(r.WorstGap, -1)
	}
	return int64(r.Latency())
}

// Encode adds the filter to the parameters of a URL.
func (f Filter) Encode(values url.Values) {
	setIfGiven := func(key, value string) {
		if value != "" {
			values.Set(key, value)
		}
	}
	setIfGiven("id", f.ID)
	setIfGiven("outcome", f.Outcome)
	setIfGiven("sort", f.Sort)
	if f.Slowest > 0 {
		values.Set("slowest", strconv.Itoa(f.Slowest))
	}
	if f.Upstream {
		values.Set("upstream", "")
	}
	values["attr"] = f.Attrs
}

// DecodeFilter reads what [Filter.Encode] wrote, or what someone typed in its place.
func DecodeFilter(values url.Values) (Filter, error) {
	f := Filter{
		ID:       values.Get("id"),
		Outcome:  values.Get("outcome"),
		Attrs:    values["attr"],
		Upstream: values.Has("upstream"),
		Sort:     values.Get("sort"),
	}
	if values.Has("failed") {
		f.Outcome = profile.OutcomeFailed
	}
	if values.Has("slowest") {
		n, err := strconv.Atoi(values.Get("slowest"))
		if err != nil || n < 1 {
			return f, fmt.Errorf("slowest takes a number of requests, 1 or more, not %.40q", values.Get("slowest"))
		}
		f.Slowest = n
	}
	return f, f.Check()
}
