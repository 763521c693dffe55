package store

import "time"

// A Tier is a series of summaries whose intervals all have one length.
type Tier struct {
	// Name begins the names of its segments.
	Name string
	// Width is the length of an interval. Each tier's is a multiple of the one
	// before, so that a summary is exactly some summaries of that tier, merged.
	Width time.Duration
	// floor is the share of the disk limit that it keeps even when a coarser tier needs room.
	floor float64
}

const day = 24 * time.Hour

// Tiers lists the tiers, finest first.
var Tiers = []Tier{
	{"1m", time.Minute, 0.03},
	{"5m", 5 * time.Minute, 0.05},
	{"15m", 15 * time.Minute, 0.05},
	{"1h", time.Hour, 0.10},
	{"6h", 6 * time.Hour, 0.05},
	{"1d", day, 0.05},
	{"4d", 4 * day, 0.02},
	{"16d", 16 * day, 0.02},
	{"64d", 64 * day, 0.02},
	{"256d", 256 * day, 0.02},
}

// requestsName begins the names of the segments that hold requests.
const requestsName = "requests"

// How the disk limit is shared out.
const (
	// usableShare leaves room for run.json and the page.
	usableShare = 0.95
	// detailShare is the most that each of the recording's two files takes.
	detailShare = 0.125
	// requestsFloor is what older requests keep even when summaries need room. Those
	// of the last protectedTime keep up to requestsCeiling.
	requestsFloor   = 0.10
	requestsCeiling = 0.25
	protectedTime   = time.Hour
	// segmentShare is the size of a segment, which is the unit that is deleted.
	segmentShare = 1.0 / 64
)

// A Budget says how much the files of a run may take.
type Budget struct {
	// Limit is the most for all of them together.
	Limit int64
	// Checkpoint is the size of the latest checkpoint.
	Checkpoint int64
}

func (b Budget) share(share float64) int64 { return int64(share * float64(b.Limit)) }

// DetailFile returns the size at which the recording begins a new file. Each file
// starts with a checkpoint, so a large checkpoint makes the files larger, at the
// expense of the history.
func (b Budget) DetailFile() int64 {
	return max(b.share(detailShare), min(2*b.Checkpoint, b.share(0.45)))
}
