package phase

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

// These bound the records of one batch, which usually covers a second.
const (
	maxKept       = 8192
	maxKeptFailed = 4096
	// maxKeptInFlood takes the place of maxKept after a batch with more than that. Most
	// of the records would be dropped again, and memory is dearest in a flood.
	maxKeptInFlood = 2048
	// floodSample is the size of the sample of a batch that has too many records.
	floodSample = 1000
)

// slowestBy are the times by which a flood's slowest requests are kept.
var slowestBy = [...]heaviest.Measure{heaviest.Latency, heaviest.TTFT, heaviest.WorstGap}

// keptRequests holds the records of the requests that have ended since the last
// drain. It keeps them all until there is a flood, and then the failed, the slowest
// and a uniform sample of the rest.
type keptRequests struct {
	failed, others reservoir
	slowest        [len(slowestBy)][]profile.Request
	inFlood        bool // the batch before had more than maxKept
}

func (k *keptRequests) add(r *profile.Request) {
	switch {
	case r.Outcome == profile.OutcomeFailed:
		k.failed.add(r, maxKeptFailed)
	case k.inFlood:
		k.others.add(r, maxKeptInFlood)
	default:
		k.others.add(r, maxKept)
	}
	if r.Upstream || r.Outcome == profile.OutcomeWarmup {
		return
	}
	for i, measure := range slowestBy {
		if measure(r) > 0 {
			k.slowest[i] = heaviest.KeepSlowest(k.slowest[i], r, measure)
		}
	}
}

// next returns an empty keptRequests for the following batch. It has room for as many
// as this one had, so that steady traffic does not grow its lists over and over.
func (k *keptRequests) next() keptRequests {
	room := len(k.others.sample)
	inFlood := k.others.seen > maxKept
	if inFlood {
		room = maxKeptInFlood
	}
	return keptRequests{
		failed:  reservoir{sample: make([]profile.Request, 0, len(k.failed.sample))},
		others:  reservoir{sample: make([]profile.Request, 0, room)},
		inFlood: inFlood,
	}
}

// list returns the records in the order of their ends, and how many were left out.
func (k *keptRequests) list() (listed []profile.Request, unlisted int64) {
	listed = k.others.sample
	if k.others.overflowed() {
		listed = k.others.choose(floodSample)
	}
	listed = append(listed, k.failed.sample...)
	if k.others.overflowed() || k.failed.overflowed() {
		for _, r := range slices.Concat(k.slowest[:]...) {
			if !slices.Contains(listed, r) {
				listed = append(listed, r)
			}
		}
	}
	if len(listed) == 0 {
		return nil, 0
	}
	slices.SortStableFunc(listed, func(a, b profile.Request) int { return cmp.Compare(a.End, b.End) })
	return listed, k.others.seen + k.failed.seen - int64(len(listed))
}

// A reservoir is a uniform sample of the records that it has seen.
type reservoir struct {
	sample []profile.Request
	seen   int64
}

func (v *reservoir) add(r *profile.Request, size int64) {
	v.seen++
	if v.seen <= size {
		v.sample = append(v.sample, *r)
		return
	}
	if place := rand.Int64N(v.seen); place < size {
		v.sample[place] = *r
	}
}

// choose returns n of the sample at random.
func (v *reservoir) choose(n int) []profile.Request {
	chosen := make([]profile.Request, n)
	for i, place := range rand.Perm(len(v.sample))[:n] {
		chosen[i] = v.sample[place]
	}
	return chosen
}

func (v *reservoir) overflowed() bool { return v.seen > int64(len(v.sample)) }
