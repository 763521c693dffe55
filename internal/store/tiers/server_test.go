package tiers_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/tiers"
	"github.com/scope/scope/profile"
)

const second = int64(time.Second)

// startedAt is on no minute, so that no offset is a round time of day by chance.
var startedAt = time.Date(2026, 3, 1, 9, 17, 23, 0, time.UTC)

// A server makes up the records of a busy server, far faster than a real one could.
// The requests of any second can be made again, to check what was stored.
type server struct {
	rate   int // requests a second
	hz     int // ticks a second, where the detail is whole
	writer *tiers.Writer
	now    int64
	random *rand.Rand
	values profile.Values
}

func startServer(files store.Files, limit int64, rate, hz int) *server {
	header := &profile.Header{Format: profile.Format, ID: "a", StartedAt: startedAt, FastHz: float64(hz), SlowHz: 1}
	s := &server{rate: rate, hz: hz, random: rand.New(rand.NewPCG(1, 1))}
	s.writer = tiers.Open(files, header, limit, func(note string) { panic(note) })
	for _, row := range series.All() {
		if row.Of == series.Host {
			s.values = append(s.values, profile.Value{Name: row.Name})
		}
	}
	s.tick(0, len(s.values), []profile.Activity{{Group: "serve", Begun: 1, Open: 1}})
	return s
}

var models = func() (list [4]profile.Attrs) {
	for i := range list {
		list[i] = profile.Attrs{}.With("model", fmt.Sprint("model-", i))
	}
	return list
}()

// requests appends those that end in second n, in order, without their IDs. Their
// speed follows the time of day, and one minute in 500 is an incident.
func (s *server) requests(list []profile.Request, n int64) []profile.Request {
	random := rand.New(rand.NewPCG(uint64(n), 7))
	load := 1 + 0.3*math.Sin(2*math.Pi*float64(n)/86400)
	errorRate := 0.002
	if n/60%500 == 250 {
		load *= 3
		errorRate = 0.2
	}
	for i := range int64(s.rate) {
		r := profile.Request{
			End:     n*second + 1 + (i*second+random.Int64N(second-1))/int64(s.rate),
			Outcome: profile.OutcomeOK, Status: 200, Attrs: models[random.IntN(len(models))],
			PromptTokens: 20 + random.Int64N(2000), OutputTokens: 20 + random.Int64N(200),
			TPOT: int64(load * (15e6 + 10e6*random.Float64())),
		}
		ttft := int64(load * 200e6 * math.Exp(0.5*random.NormFloat64()))
		r.Chunks = r.OutputTokens
		r.WorstGap = r.TPOT + random.Int64N(r.TPOT)
		r.Last = r.End - random.Int64N(1e5)
		r.First = r.Last - r.TPOT*(r.Chunks-1)
		r.Start = r.First - ttft
		if random.Float64() < errorRate {
			r.Outcome = profile.OutcomeFailed
			r.Status = []int{429, 503}[random.IntN(2)]
			r.ErrorKind = strconv.Itoa(r.Status)
			r.Error = "the backend refused"
		}
		list = append(list, r)
	}
	return list
}

// idOf returns an ID as hard to compress as a UUID.
func idOf(r *profile.Request) string {
	random := rand.NewPCG(uint64(r.End), 9)
	return fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
}

// serve goes on until that time, with a batch and a flush each step. With a step of
// over a second it has one tick for each, and lists only the slowest and the failed.
func (s *server) serve(until, step time.Duration) {
	var ended []profile.Request
	for s.now < int64(until) {
		// Steps end on the wall clock's multiples, as a profile's flushes do.
		wall := startedAt.Add(time.Duration(s.now))
		next := min(int64(wall.Truncate(step).Add(step).Sub(startedAt)), int64(until))
		ended = ended[:0]
		for n := s.now / second; n < next/second; n++ {
			ended = s.requests(ended, n)
		}
		b := tally(ended)
		b.Requests.Wall = next - s.now
		if step == time.Second {
			// The fast lane reads about a third of the series.
			for i := int64(1); i < int64(s.hz); i++ {
				s.tick(s.now+second/int64(s.hz), len(s.values)/3, nil)
			}
		} else {
			thin(b)
		}
		for i := range b.Listed {
			b.Listed[i].ID = idOf(&b.Listed[i])
		}
		s.tick(next, len(s.values), nil)
		s.writer.Add(profile.Record{Batch: b})
		s.writer.Flush(false)
		s.writer.Journal().Settle(time.Minute)
	}
}

// tick takes n readings, whose last digits are as noisy as real ones.
func (s *server) tick(at int64, n int, groups []profile.Activity) {
	for i := range s.values[:n] {
		v := &s.values[i]
		if series.Find("", v.Name).Kind == series.Counter {
			v.V += float64(s.random.Int64N(1 + (at-s.now)/1e4))
		} else {
			v.V = float64(1<<30 + s.random.Int64N(1000)<<12)
		}
	}
	s.now = at
	s.writer.Add(profile.Record{Tick: &profile.Tick{T: at, Paced: at > 0, Values: s.values[:n], Groups: groups}})
}

func tally(ended []profile.Request) *profile.Batch {
	byModel := map[string]*profile.Tally{}
	var ofModel [len(models)]profile.Tally
	for i := range ended {
		r := &ended[i]
		t := &ofModel[slices.Index(models[:], r.Attrs)]
		tallies.Count(t, r)
		t.OutputTokens += r.OutputTokens
		t.ITL.Add(r.TPOT, r.WorstGap)
	}
	all := &profile.Tally{}
	for i := range ofModel {
		all.Merge(&ofModel[i])
		byModel[models[i].Get("model")] = &ofModel[i]
	}
	return &profile.Batch{Requests: all, Attrs: map[string]map[string]*profile.Tally{"model": byModel}, Listed: ended}
}

// thin leaves a batch only the records that a summary could keep.
func thin(b *profile.Batch) {
	var kept []profile.Request
	for i := range b.Listed {
		kept = heaviest.KeepSlowest(kept, &b.Listed[i], heaviest.Latency)
	}
	for i := 0; i < len(b.Listed) && len(kept) < 40; i++ {
		if r := b.Listed[i]; r.Outcome == profile.OutcomeFailed && !slices.Contains(kept, r) {
			kept = append(kept, r)
		}
	}
	slices.SortFunc(kept, func(a, b profile.Request) int { return cmp.Compare(a.End, b.End) })
	b.Unlisted = int64(len(b.Listed) - len(kept))
	b.Listed = kept
}

func (s *server) stop() error {
	s.writer.Add(profile.Record{End: true})
	s.writer.Flush(true)
	return s.writer.Journal().Close()
}
