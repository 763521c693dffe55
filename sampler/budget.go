package sampler

import "time"

// These are the shares of one core that lanes may take, at the default rates.
// With the fast lane, whose cost is fixed, they stay under 2%.
const (
	slowShare     = 0.005
	countersShare = 0.005
	pssShare      = 0.002
	// crowdedFactor cuts the shares in a crowd, where every lane uses all of its own.
	crowdedFactor = 0.5
	// defaultSlowHz is the rate that the shares are for. A user who asks for more accepts the cost.
	defaultSlowHz = 2
)

const (
	// A lane can save up its share for this long, to spend on a burst of edges.
	savingTime        = 10 * time.Second
	crowdedSavingTime = 2 * time.Second
	// longestRest bounds the price of one read, which may have been slow by chance.
	longestRest = time.Minute
)

// A budget holds a lane to a share of one core, by making it rest between reads.
type budget struct {
	share float64
	// note is given when the lane has to rest for longer than noteAfter.
	note      string
	noteAfter time.Duration

	// nextIsFree lets one read go uncharged.
	nextIsFree bool
	// paidUntil is the moment at which its share will have paid for all reads so far.
	paidUntil time.Time
}

// allows reports whether the lane may read now.
func (b *budget) allows(now time.Time) bool { return !now.Before(b.paidUntil) }

// spend books the CPU time of a read that began at start, and returns how long
// from then the lane must rest.
func (b *budget) spend(start time.Time, cost time.Duration, crowded bool) (rest time.Duration) {
	if b.nextIsFree {
		b.nextIsFree = false
		return 0
	}
	share := b.share
	saved := savingTime
	if crowded {
		share *= crowdedFactor
		saved = crowdedSavingTime
	}
	if earliest := start.Add(-saved); b.paidUntil.Before(earliest) {
		b.paidUntil = earliest
	}
	b.paidUntil = b.paidUntil.Add(min(time.Duration(float64(cost)/share), longestRest))
	return max(b.paidUntil.Sub(start), 0)
}

// slowdown returns by how many times the fast lane is slowed, in a tree with that
// many threads. Its reads cost no more there. But waking a thread does, and the
// other lanes are using all of their shares.
func slowdown(threads int64) int64 {
	switch {
	case threads >= 2000:
		return 5
	case threads >= 1000:
		return 3
	case threads >= 500:
		return 2
	default:
		return 1
	}
}

// fastPeriod returns the time between two ticks that the fast lane should keep now.
func (s *Sampler) fastPeriod() time.Duration {
	slowed := period(s.cfg.FastHz) * time.Duration(slowdown(s.threads.Load()))
	return max(period(s.cfg.FastHz), min(slowed, period(s.cfg.SlowHz)))
}

// shareAtRate scales a share to the slow rate that was asked for.
func (s *Sampler) shareAtRate(share float64) float64 {
	return share * max(s.cfg.SlowHz/defaultSlowHz, 1)
}

// slowLaneBudget is that of the lane which walks the tree.
func (s *Sampler) slowLaneBudget() *budget {
	return &budget{
		share:     s.shareAtRate(slowShare),
		note:      "to stay within its share of a core, the sampler read child processes, threads, cgroups and the machine less often than was asked, so short phases may lack those figures",
		noteAfter: 2 * period(s.cfg.SlowHz),
		// The first read also finds and opens every file, which says nothing of the later ones.
		nextIsFree: true,
	}
}
