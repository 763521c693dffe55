package sampler

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/scope/scope/internal/system/cputime"
	"github.com/scope/scope/internal/system/procfs"
)

const (
	// These are how many children the fast lane follows. Inside the program, its
	// edges pay for each. Outside, there is room for one rank on each of eight cards.
	followedInside  = 4
	followedOutside = 8
	// maxTimedThreads bounds the threads of the children whose CPU time the fast lane reads.
	maxTimedThreads = 256
)

// A childWatch lets the fast lane follow the largest children, which the slow
// lane finds. The others count as they were at the last walk.
type childWatch struct {
	// hasStrays says that some descendant's parent is outside the tree.
	hasStrays atomic.Bool
	// hugetlb is all children's memory in reserved huge pages.
	hugetlb atomic.Int64

	mu       sync.Mutex
	followed []followedChild
	restRSS  int64
	strays   procfs.Usage // see procfs.Totals.Strays
}

type followedChild struct {
	entry *entry
	statm *procfs.File
	// timed says that its CPU time is read too, so that little is lost when it exits between two walks.
	timed bool
}

// read returns the children's resident memory, and whether a followed one has gone.
func (c *childWatch) read(r *procfs.Reader, when occasion) (rss int64, someGone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, child := range c.followed {
		var cpu int64
		if child.timed && !when.isEdge() {
			// This clock goes by PID. Reading the held file afterwards shows that the PID was not reused.
			cpu, _ = cputime.Process(child.entry.pid)
		}
		resident, _, ok := procfs.ParseStatm(r.Bytes(child.statm))
		if !ok {
			someGone = true
			continue
		}
		rss += resident
		raise(&child.entry.peak, resident)
		raise(&child.entry.cpu, cpu)
	}
	if someGone {
		// The others may have gone too, and must not count toward a later peak.
		c.restRSS = 0
	}
	return rss + c.restRSS, someGone
}

// follow takes the children of the last walk, and follows up to most of the largest.
func (c *childWatch) follow(children []*entry, most int) {
	bySize := slices.SortedFunc(slices.Values(children), func(a, b *entry) int {
		return cmp.Compare(b.member.RSS, a.member.RSS)
	})
	var followed []followedChild
	var restRSS, hugetlb, threads int64
	for i, child := range bySize {
		hugetlb += child.hugetlb
		var statm *procfs.File
		if i < most && child.member.RSS > 0 {
			statm = procfs.Hold(child.member.File("statm"))
		}
		if !statm.Held() {
			restRSS += child.member.RSS
			continue
		}
		threads += child.member.Threads
		followed = append(followed, followedChild{entry: child, statm: statm, timed: threads <= maxTimedThreads})
	}
	c.hugetlb.Store(hugetlb)

	c.mu.Lock()
	old := c.followed
	c.followed = followed
	c.restRSS = restRSS
	c.mu.Unlock()
	for _, child := range old {
		child.statm.Close()
	}
}

// setStrays takes what a walk found of descendants whose parents are outside the tree.
func (c *childWatch) setStrays(anyAlive bool, used procfs.Usage) {
	c.mu.Lock()
	c.strays = used
	c.mu.Unlock()
	c.hasStrays.Store(anyAlive)
}

func (c *childWatch) strayUsage() procfs.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.strays
}
