package scopetest

import (
	"cmp"
	"errors"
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

// cards reads the memory in use on a set of GPUs.
type cards struct {
	set  *gpu.Set
	used map[gpu.Device]int64
	hung bool
}

func openCards(o Option) (*cards, error) {
	var set *gpu.Set
	var err error
	if !guard.Wait(gpuPatience, guard.Go("", func(string) {}, func() { set, err = gpu.Open(gpu.Options{Choose: o.cards}) })) || set == nil {
		return nil, unmeasurable("GPU memory", "the driver does not answer")
	}
	c := &cards{set: set, used: map[gpu.Device]int64{}}
	if len(set.Devices) == 0 && len(set.Notes) > 0 {
		return nil, unmeasurable("GPU memory", strings.Join(set.Notes, "; "))
	}
	if err != nil { // the machine has cards, but not this one: a mistake in the test
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cards) close() {
	if !c.hung {
		c.set.Close()
	}
}

// poll returns the total, with the last figure of any card that has no new
// one, and the cards that were read at since or later.
func (c *cards) poll(since time.Time) (total int64, fresh []gpu.Device) {
	if c.hung {
		return 0, nil
	}
	readings := make([]gpu.Reading, len(c.set.Devices))
	if c.hung = !guard.Wait(gpuPatience, guard.Go("", func(string) {}, func() {
		for i, d := range c.set.Devices {
			readings[i].From = time.Now()
			d.Read(gpu.Fast, &readings[i])
		}
	})); c.hung {
		return 0, nil
	}
	for i, d := range c.set.Devices {
		if used, ok := readings[i].Values.Get(series.Memory); ok {
			if c.used[d] = int64(used); !readings[i].From.Before(since) {
				fresh = append(fresh, d)
			}
		}
		// An instance is counted through its card, where that was read too.
		if parent := d.Info().Parent; !slices.ContainsFunc(c.set.Devices[:i], func(p gpu.Device) bool { return p.Info().UUID == parent && c.used[p] > 0 }) {
			total += c.used[d]
		}
	}
	return total, fresh
}

// now waits for a new figure from each card: nvidia-smi gives ten a second.
func (c *cards) now() (int64, error) {
	start, fresh := time.Now(), map[gpu.Device]bool{}
	for time.Since(start) < time.Second {
		total, read := c.poll(start)
		for _, d := range read {
			fresh[d] = true
		}
		if len(fresh) > 0 && len(fresh) == len(c.used) {
			return total, nil
		}
		time.Sleep(pollEvery)
	}
	return 0, unmeasurable("GPU memory", "a card does not report it, or has stopped answering")
}

func checkGPUMemory(limit int64, f func(), o Option, w *phaseWatch) error {
	c, err := openCards(o)
	var base int64
	if err == nil {
		defer c.close()
		base, err = c.now()
	}
	if err != nil {
		f()
		return err
	}
	most := base
	during(f, func() {
		total, _ := c.poll(time.Time{})
		most = max(most, total)
	})
	last, err := c.now()
	if rise := max(most, last) - base; rise > limit {
		return errors.New(strings.Join(append([]string{exceeded("GPU memory", rise, limit, base)}, w.highest(gpuPeak)...), "\n  "))
	}
	return err
}

// gpuPeak sums a group's peaks over cards.
func gpuPeak(g *profile.Group) (sum *int64) {
	for _, card := range g.GPUs {
		if card.MemoryPeakBytes != nil {
			sum = cmp.Or(sum, new(int64))
			*sum += *card.MemoryPeakBytes
		}
	}
	return sum
}
