package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	maxBuckets = 128
	// minRepeats is the least work over which growth is given.
	minRepeats = 20
	// parts is how many troughs a trend has.
	parts = 6
	// unread stands for a figure that was not read.
	unread = -1
)

// The figures whose troughs are kept.
const (
	footprint = iota
	retained
	gpuMemory
	goroutines
	openRequests
	numTroughs
)

// troughs keeps the lowest readings of memory, since a leak shows as troughs that
// rise. It keeps them along the work done and not along time, so that idle hours
// neither hide a leak nor flatten it. As the work grows, pairs of buckets merge.
type troughs struct {
	// Work is counted in requests once there are any (ByRequest), and otherwise in
	// Phases. Once any group has tokens (WithTokens), only such groups' phases count.
	Work       int64 `json:"work"`
	Phases     int64 `json:"phases"`
	WithTokens bool  `json:"with_tokens,omitzero"`
	ByRequest  bool  `json:"by_request,omitzero"`
	// Before is the work that was done before the Fold's stretch began.
	Before  int64    `json:"before,omitzero"`
	Shift   uint     `json:"shift,omitzero"` // a bucket covers 1<<Shift repeats
	Cycle   cycle    `json:"cycle,omitzero"`
	Buckets []bucket `json:"buckets,omitempty"`
}

// A bucket holds the lowest reading of each figure over some of the work.
type bucket struct {
	// Work and At are the work done and the time at its first reading.
	Work int64               `json:"work"`
	At   int64               `json:"at"`
	Low  [numTroughs]float64 `json:"low"`
}

func (b *bucket) lower(low [numTroughs]float64) {
	for i, v := range low {
		if v >= 0 && (b.Low[i] < 0 || v < b.Low[i]) {
			b.Low[i] = v
		}
	}
}

// A cycle is the state at one of Go's collections. Collections grow rare as a heap
// grows, so what was allocated since the last one is taken to survive at the rate
// of the last two, if that held steady.
type cycle struct {
	Count     float64 `json:"count"`
	Live      float64 `json:"live"`
	Allocated float64 `json:"allocated"`
	Work      int64   `json:"work"`
	// Survival is the share of what was allocated since the collection before that
	// was still live. Steady is the lesser of the last two, or 0 if the share fell.
	Survival float64 `json:"survival"`
	Steady   float64 `json:"steady"`
}

func (c *cycle) follow(next cycle) {
	const steadyEnough = 0.85
	if next.Count == c.Count {
		return
	}
	// A cycle from before any work is the one that loaded the model.
	if c.Work > 0 && next.Allocated > c.Allocated {
		next.Survival = min(max(next.Live-c.Live, 0)/(next.Allocated-c.Allocated), 1)
		if next.Survival >= steadyEnough*c.Survival {
			next.Steady = min(next.Survival, c.Survival)
		}
	}
	*c = next
}

// followTroughs takes in a tick that has read the resident memory.
func (f *Fold) followTroughs(values profile.Values) {
	rss, ok := values.Get(series.RSS)
	if !ok {
		return
	}
	last := func(name string) float64 {
		if s, ok := f.latest(name); ok {
			return s.Last
		}
		return unread
	}
	t := &f.Troughs
	t.measureWork(int64(last(series.Requests)), last(series.OpenRequests))

	children, _ := values.Get(series.ChildrenRSS)
	file, _ := values.Get(series.File)
	anonymous := rss - children - file + max(last(series.Swap), 0)
	goHeld := max(last(series.GoMemory), 0)
	live := max(last(series.LiveHeap), 0)
	t.Cycle.follow(cycle{Count: last(series.GCCycles), Live: live, Allocated: last(series.Allocated), Work: t.Work})
	surviving := float64(t.Cycle.Steady * max(last(series.Heap)-live, 0))

	var low [numTroughs]float64
	// Go's share counts even if it was never touched, and so is not resident.
	low[footprint] = max(anonymous, goHeld) + children
	low[retained] = low[footprint] - goHeld + live + surviving
	low[gpuMemory] = f.gpuMemory()
	low[goroutines] = last(series.Goroutines)
	low[openRequests] = last(series.OpenRequests)
	t.add(bucket{t.Work, f.Now, low}, maxBuckets)
}

// measureWork updates the work done. The first request starts the count anew.
func (t *troughs) measureWork(ended int64, open float64) {
	if !t.ByRequest && (ended > 0 || open > 0) {
		*t = troughs{ByRequest: true}
	}
	t.Work = t.Phases
	if t.ByRequest {
		t.Work = ended
	}
}

// count takes phases as repeats. Once any group has tokens, only such groups
// count, because a model that loads layer by layer is meant to grow.
func (t *troughs) count(g *group, begun int64) {
	if g.hasTokens() && !t.WithTokens && !t.ByRequest {
		*t = troughs{WithTokens: true}
	}
	if g.hasTokens() || !t.WithTokens {
		t.Phases += begun
	}
}

// gpuMemory sums the cards' memory. Of a card that is shared, it takes only this
// process's part.
func (f *Fold) gpuMemory() float64 {
	sum := float64(unread)
	for _, d := range f.Devices {
		isParent := func(p profile.Device) bool { return p.UUID == d.Parent }
		if d.Parent != "" && slices.ContainsFunc(f.Devices, isParent) {
			continue // Its card counts it.
		}
		v := view{f: f, source: series.GPUPrefix + d.UUID}
		_, others := v.stream(series.OtherProcesses)
		_, used := v.stream(series.Memory)
		if others != nil && *others > 0 {
			_, used = v.stream(series.ProcessMemory)
		}
		if used != nil {
			sum = max(sum, 0) + *used
		}
	}
	return sum
}

// add takes in a reading, and leaves at most limit buckets.
func (t *troughs) add(b bucket, limit int) {
	t.put(b)
	for len(t.Buckets) > limit && t.Shift < 64 {
		t.Shift++
		narrow := t.Buckets
		t.Buckets = t.Buckets[:0]
		for _, b := range narrow {
			t.put(b)
		}
	}
}

func (t *troughs) put(b bucket) {
	if n := len(t.Buckets); n > 0 && t.Buckets[n-1].Work>>t.Shift >= b.Work>>t.Shift {
		t.Buckets[n-1].lower(b.Low)
		return
	}
	t.Buckets = append(t.Buckets, b)
}

// next returns the troughs as they enter a new stretch.
func (t *troughs) next() troughs {
	next := *t
	next.Before = t.Work
	next.Shift = 0
	next.Buckets = nil
	return next
}

// merge adds the troughs of a later stretch.
func (t *troughs) merge(later *troughs) {
	earlier := *t
	*t = *later
	t.Buckets = nil
	// If the unit of work changed, the count started anew and the earlier part is dropped.
	if earlier.ByRequest == later.ByRequest && earlier.WithTokens == later.WithTokens {
		t.Before = earlier.Before
		t.Shift = earlier.Shift
		t.Buckets = earlier.Buckets
	}
	for _, b := range later.Buckets {
		t.add(b, maxBuckets)
	}
}

// thinned returns a copy with at most limit buckets.
func (t *troughs) thinned(limit int) troughs {
	thin := *t
	thin.Buckets = nil
	for _, b := range t.Buckets {
		thin.add(b, limit)
	}
	return thin
}
