package scopetest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/gpu"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// gpuPatience is how long a driver may take to answer.
const gpuPatience = 30 * time.Second

// askDriver runs f, and reports whether it returned in time. A broken driver can
// block for ever, so f gets a goroutine that can be left behind.
func askDriver(f func()) (answered bool) {
	return guard.Wait(gpuPatience, guard.Go("reading the GPUs", guard.Warn, f))
}

// cards reads the memory in use on a set of GPUs.
type cards struct {
	set *gpu.Set
	// used is each card's last figure, in bytes.
	used map[gpu.Device]int64
	// hung says that a call to the driver has not returned, so no other may be made.
	hung bool
}

func openCards(o Option) (*cards, error) {
	var set *gpu.Set
	var err error
	answered := askDriver(func() { set, err = gpu.Open(gpu.Options{Choose: o.cards}) })
	if !answered || set == nil {
		return nil, unmeasurable("GPU memory", "the driver does not answer")
	}
	if len(set.Devices) == 0 && len(set.Notes) > 0 {
		return nil, unmeasurable("GPU memory", strings.Join(set.Notes, "; "))
	}
	if err != nil {
		// The machine has cards, but not the one that was named: a mistake in the test.
		set.Close()
		return nil, err
	}
	return &cards{set: set, used: map[gpu.Device]int64{}}, nil
}

func (c *cards) close() {
	if !c.hung {
		c.set.Close()
	}
}

// poll reads every card, and returns those whose figure was taken at since or later.
func (c *cards) poll(since time.Time) (fresh []gpu.Device) {
	if c.hung {
		return nil
	}
	readings := make([]gpu.Reading, len(c.set.Devices))
	c.hung = !askDriver(func() {
		for i, d := range c.set.Devices {
			readings[i].From = time.Now()
			d.Read(gpu.Fast, &readings[i])
		}
	})
	if c.hung {
		return nil
	}
	for i, d := range c.set.Devices {
		used, ok := readings[i].Values.Get(series.Memory)
		if !ok {
			continue
		}
		c.used[d] = int64(used)
		if !readings[i].From.Before(since) {
			fresh = append(fresh, d)
		}
	}
	return fresh
}

// total adds up the cards' last figures. A MIG instance is left out if its whole
// card was read too, since the card's figure includes it.
func (c *cards) total() (sum int64) {
	for _, d := range c.set.Devices {
		inParent := slices.ContainsFunc(c.set.Devices, func(other gpu.Device) bool {
			return other != d && other.Info().UUID == d.Info().Parent && c.used[other] > 0
		})
		if !inParent {
			sum += c.used[d]
		}
	}
	return sum
}

// now returns the total once each card has given a new figure. That takes a
// while with nvidia-smi, which gives ten a second.
func (c *cards) now() (int64, error) {
	start := time.Now()
	fresh := map[gpu.Device]bool{}
	for time.Since(start) < time.Second {
		for _, d := range c.poll(start) {
			fresh[d] = true
		}
		if len(fresh) > 0 && len(fresh) == len(c.used) {
			return c.total(), nil
		}
		time.Sleep(pollEvery)
	}
	return 0, unmeasurable("GPU memory", "a card does not report it, or has stopped answering")
}

func checkGPUMemory(limit int64, f func(), o Option, phases *phaseWatch) error {
	c, err := openCards(o)
	if err != nil {
		f()
		return err
	}
	defer c.close()
	base, err := c.now()
	if err != nil {
		f()
		return err
	}

	most := base
	pollErr := pollDuring(f, func() {
		c.poll(time.Time{})
		most = max(most, c.total())
	})
	last, err := c.now()
	// A ceiling that was seen to break has broken, even if later readings failed.
	if rise := max(most, last) - base; rise > limit {
		return failure(exceeded("GPU memory", rise, limit, base), phases.highest(gpuPeak)...)
	}
	if pollErr != nil {
		return unmeasurable("GPU memory", pollErr.Error())
	}
	return err
}

// gpuPeak adds up a group's peaks over the cards. It is nil if no card has one.
func gpuPeak(g *profile.Group) (sum *int64) {
	for _, card := range g.GPUs {
		if card.MemoryPeakBytes != nil {
			sum = cmp.Or(sum, new(int64))
			*sum += *card.MemoryPeakBytes
		}
	}
	return sum
}
