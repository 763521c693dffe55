package scope

import (
	"fmt"
	"iter"
	"time"

	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

// A LoadOption chooses what [Load] and [Requests] read.
type LoadOption struct{ apply func(*replay.Range) }

// Between chooses the stretch of a run after from, up to and including to. A zero
// time leaves that end open. A request belongs to the stretch in which it ended.
//
// The older part of a long run is kept as summaries of minutes or hours. A stretch
// that ends inside one is widened to take in all of it: [profile.Run.Stretch] gives
// the time that is really covered.
func Between(from, to time.Time) LoadOption {
	return LoadOption{func(r *replay.Range) {
		r.From = replay.At(from)
		r.To = replay.At(to)
	}}
}

func rangeOf(opts []LoadOption) (r replay.Range) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&r)
		}
	}
	return r
}

// Load reads the run in dir, whether it has finished, was killed or is still going.
// dir may also be the path of a run.json. Load changes no file.
//
// With [Between], it returns the run of that stretch alone, with a diagnosis of its
// own from the built-in rules. A stretch that lies outside the run is an error.
func Load(dir string, opts ...LoadOption) (*profile.Run, error) {
	run, err := replay.LoadRange(dir, rangeOf(opts))
	if err != nil {
		return nil, fmt.Errorf("scope: %w", err)
	}
	return run, nil
}

// Requests returns the requests of the run in dir, in the order in which they ended.
// It reads them as the loop goes, so it takes little memory. An error is the last
// value of the sequence.
//
// Not every request has a record for ever. Of the older part of a long run, the
// slowest and some that failed are left. Of a flood of many thousands a second, a
// sample is kept as well. [Load] counts them all, so its totals tell whether any are
// missing here.
func Requests(dir string, opts ...LoadOption) iter.Seq2[profile.Request, error] {
	return func(yield func(profile.Request, error) bool) {
		err := eachRequest(dir, rangeOf(opts), func(r profile.Request) bool { return yield(r, nil) })
		if err != nil {
			yield(profile.Request{}, fmt.Errorf("scope: %w", err))
		}
	}
}

func eachRequest(dir string, r replay.Range, visit func(profile.Request) bool) error {
	h, err := replay.Open(dir)
	if err != nil {
		return err
	}
	defer h.Close()
	_, err = h.Requests(r, visit)
	return err
}
