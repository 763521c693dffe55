package scope_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// Each label's time is found by marking every millisecond that it had a request open.
func TestLabels(t *testing.T) {
	var open [2][4000]bool
	run := simulate(t, func(*scope.Profile) {
		random := rand.New(rand.NewPCG(1, 1))
		var wg sync.WaitGroup
		for i := range 120 {
			from := random.IntN(3800)
			length := 2 * (1 + random.IntN(60))
			for ms := range length {
				open[i%2][from+ms] = true
			}
			wg.Go(func() {
				time.Sleep(time.Duration(from) * time.Millisecond)
				request(func(timer *scope.TokenTimer, at func(int)) {
					steady(2, length)(timer, at)
					timer.SetLabel(fmt.Sprint(i % 2))
				})
			})
		}
		wg.Wait()
		for i := range 100 {
			request(func(timer *scope.TokenTimer, _ func(int)) {
				timer.SetLabel(fmt.Sprint("tenant ", i))
				timer.Token()
			})
		}
	})
	for i, marks := range open {
		wall := float64(len(slices.DeleteFunc(marks[:], func(b bool) bool { return !b }))) / 1e3
		testenv.Near(t, "a label's rate", run.Labels[fmt.Sprint(i)].OutputTokensPerS, 120/wall, 1e-6)
	}
	testenv.Near(t, "tokens past the cap", &run.Labels["(other)"].OutputTokens, 100-62, 0)
	testenv.Mentions(t, run.Notes, "more than 64 labels")
}

func TestGoodput(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		request(steady(10, 200))
		request(func(timer *scope.TokenTimer, at func(int)) {
			at(150)
			timer.Token()
			at(160)
			timer.Token()
		}) // starts late
		request(steady(4, 240)) // goes slowly
		request(func(timer *scope.TokenTimer, at func(int)) {
			at(400)
			timer.Fail(errors.New("no"))
		})
	}, scope.WithGoodput(100*time.Millisecond, 50*time.Millisecond))
	if g := run.Throughput.Goodput; g.Requests != 1 || g.Share != 0.25 || g.RequestsPerS != 1 {
		t.Errorf("got %+v", g)
	}
}

func TestAdapters(t *testing.T) {
	words := []string{"a", "b", "c"}
	run := measure(t, func(*scope.Profile) {
		c := make(chan string, len(words))
		timer := scope.NewTokenTimer()
		callback := scope.TimeFunc(timer, func(word string) bool {
			c <- word
			return true
		})
		for _, word := range words {
			callback(word)
		}
		timer.End()
		close(c)
		if got := slices.Collect(scope.TimeChan(scope.NewTokenTimer(), c)); !slices.Equal(got, words) {
			t.Errorf("got %v", got)
		}
		for range scope.TimeSeq(scope.NewTokenTimer(), slices.Values(words)) {
			break
		}
		failing := func(yield func(string, error) bool) {
			if yield("a", nil) {
				yield("", errors.New("no"))
			}
		}
		for word, err := range scope.TimeSeq2(scope.NewTokenTimer(), failing) {
			if (word == "") != (err != nil) {
				t.Errorf("got %q, %v", word, err)
			}
		}
	})
	if g := run.Throughput; g.Requests != (profile.Requests{OK: 2, Cancelled: 1, Failed: 1}) || g.OutputTokens != 3+3+1+1 {
		t.Errorf("got %+v", g)
	}
}

func TestStartInThePastCountsItsTimeOnce(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		arrived := time.Now()
		time.Sleep(450 * time.Millisecond)
		request(steady(1, 10))
		time.Sleep(40 * time.Millisecond)
		request(steady(1, 20), scope.Since(arrived))
	})
	testenv.Near(t, "time with a request open", &run.Throughput.WallS, 0.52, 1e-9)
	testenv.Near(t, "TTFT", &run.Throughput.TTFTMS.Max, 520, 0)
}
