package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	maxBuckets = 128
	minRepeats = 20
	parts      = 6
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

// troughs keeps the lowest readings along the work done, not along time, so
// that idle hours neither hide a leak nor flatten it. As the work grows, pairs
// of buckets merge.
type troughs struct {
	Phases     int64    `json:"phases"`
	WithTokens bool     `json:"with_tokens,omitzero"`
	ByRequest  bool     `json:"by_request,omitzero"`
	Work       int64    `json:"work"`
	Shift      uint     `json:"shift,omitzero"` // a bucket covers 1<<Shift repeats
	Cycle      cycle    `json:"cycle,omitzero"`
	Buckets    []bucket `json:"buckets,omitempty"`
}

type bucket struct {
	Work int64 `json:"work"` // at its first reading
	At   int64 `json:"at"`
	// A figure that was not read is negative.
	Low [numTroughs]float64 `json:"low"`
}

func (b *bucket) lower(low [numTroughs]float64) {
	for i, v := range low {
		if v >= 0 && (b.Low[i] < 0 || v < b.Low[i]) {
			b.Low[i] = v
		}
	}
}

// A cycle is the state at one of Go's collections. They grow rare as a heap
// grows, so what was allocated since the last is taken to survive at the rate of
// the last two, if that held steady.
type cycle struct {
	Count     float64 `json:"count"`
	Live      float64 `json:"live"`
	Allocated float64 `json:"allocated"`
	Work      int64   `json:"work"`
	Survival  float64 `json:"survival"`
	Steady    float64 `json:"steady"`
}

func (c *cycle) follow(next cycle) {
	if next.Count == c.Count {
		return
	}
	if c.Work > 0 && next.Allocated > c.Allocated { // not the cycle that loaded the model
		if next.Survival = min(max(next.Live-c.Live, 0)/(next.Allocated-c.Allocated), 1); next.Survival >= 0.85*c.Survival {
			next.Steady = min(next.Survival, c.Survival)
		}
	}
	*c = next
}

func (f *Fold) followTroughs(values profile.Values) {
	t := &f.Troughs
	rss, ok := values.Get(series.RSS)
	if !ok {
		return
	}
	latest := func(name string) float64 {
		if i, ok := f.seriesByName[seriesKey{"", name}]; ok {
			return f.Series[i].Last
		}
		return -1
	}
	low := [numTroughs]float64{gpuMemory: -1, goroutines: latest(series.Goroutines), openRequests: latest(series.OpenRequests)}
	ended := int64(latest(series.Requests))
	if !t.ByRequest && (ended > 0 || low[openRequests] > 0) {
		*t = troughs{ByRequest: true}
	}
	if t.Work = t.Phases; t.ByRequest {
		t.Work = ended
	}
	children, _ := values.Get(series.ChildrenRSS)
	file, _ := values.Get(series.File)
	// Go's share counts even if it was never touched, and so is not resident.
	held := max(latest(series.GoMemory), 0)
	low[footprint] = max(rss-children-file+max(latest(series.Swap), 0), held) + children
	live := max(latest(series.LiveHeap), 0)
	t.Cycle.follow(cycle{Count: latest(series.GCCycles), Live: live, Allocated: latest(series.Allocated), Work: t.Work})
	low[retained] = low[footprint] - held + live + float64(t.Cycle.Steady*max(latest(series.Heap)-live, 0))
	low[gpuMemory] = f.gpuMemory()
	t.add(bucket{t.Work, f.Now, low})
}

// count takes phases as repeats. Once any group has tokens, only such groups
// count: a load, layer by layer, is meant to grow.
func (t *troughs) count(g *group, begun int64) {
	if g.Tokens > 0 && !t.WithTokens && !t.ByRequest {
		*t = troughs{WithTokens: true}
	}
	if g.Tokens > 0 || !t.WithTokens {
		t.Phases += begun
	}
}

// gpuMemory sums the cards, but of one that is shared only this process's part.
// It is negative if there is nothing to sum.
func (f *Fold) gpuMemory() float64 {
	own, cards := -1.0, -1.0
	for _, d := range f.Devices {
		if d.Parent != "" && slices.ContainsFunc(f.Devices, func(p profile.Device) bool { return p.UUID == d.Parent }) {
			continue // its card counts it
		}
		v := view{f: f, source: series.GPUPrefix + d.UUID}
		_, others := v.stream(series.OtherProcesses)
		if _, mine := v.stream(series.ProcessMemory); mine != nil && others != nil && *others > 0 {
			own = max(own, 0) + *mine
		} else if _, used := v.stream(series.Memory); used != nil && (others == nil || *others == 0) {
			cards = max(cards, 0) + *used
		}
	}
	return max(own, cards, own+cards)
}

func (t *troughs) add(b bucket) {
	t.Buckets = t.put(t.Buckets, b)
	for len(t.Buckets) > maxBuckets && t.Shift < 64 {
		t.Shift++
		merged := t.Buckets[:0]
		for _, b := range t.Buckets {
			merged = t.put(merged, b)
		}
		t.Buckets = merged
	}
}

func (t *troughs) put(buckets []bucket, b bucket) []bucket {
	if n := len(buckets); n > 0 && buckets[n-1].Work>>t.Shift >= b.Work>>t.Shift {
		buckets[n-1].lower(b.Low)
		return buckets
	}
	return append(buckets, b)
}

func (t *troughs) growth(now int64) *profile.Growth {
	if t.Work < minRepeats || len(t.Buckets) == 0 {
		return nil
	}
	if !t.ByRequest && !t.WithTokens && t.Buckets[len(t.Buckets)-1].At < now/4*3 {
		return nil // phases that stopped long ago were set-up
	}
	var cut [parts]*bucket
	warm := t.Work / 4
	// The last bucket holds the shutdown, when a program may free everything.
	for _, b := range t.Buckets[:len(t.Buckets)-1] {
		if b.Work < warm || b.Work >= t.Work {
			continue
		}
		if i := min(int(float64(b.Work-warm)/float64(t.Work-warm)*parts), parts-1); cut[i] == nil {
			cut[i] = &b
		} else {
			cut[i].lower(b.Low)
		}
	}
	g := &profile.Growth{Unit: "phase", Repeats: t.Work}
	if t.ByRequest {
		g.Unit, g.OpenRequests = "request", trend(cut, openRequests)
	}
	g.Memory, g.Retained, g.GPUMemory, g.Goroutines = trend(cut, footprint), trend(cut, retained), trend(cut, gpuMemory), trend(cut, goroutines)
	if g.Memory == nil {
		return nil
	}
	return g
}

func trend(cut [parts]*bucket, figure int) *profile.Trend {
	var t profile.Trend
	for _, b := range cut {
		if b == nil || b.Low[figure] < 0 {
			return nil
		}
		t.Troughs = append(t.Troughs, b.Low[figure])
	}
	first, last := cut[0], cut[parts-1]
	rise := last.Low[figure] - first.Low[figure]
	t.PerRepeat, t.PerS = rise/float64(max(last.Work-first.Work, 1)), rise/(float64(max(last.At-first.At, 1))/1e9)
	return &t
}
