package pproflabel

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
)

// current returns the goroutine's labels, as "key=value key=value".
func current() string {
	var pairs []string
	pprof.ForLabels(withLabels(context.Background(), goroutineLabels()), func(key, value string) bool {
		pairs = append(pairs, key+"="+value)
		return true
	})
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

func expect(t *testing.T, want string) {
	t.Helper()
	if got := current(); got != want {
		t.Fatalf("the labels are %q, want %q", got, want)
	}
}

func setOwnLabel(key, value string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(key, value)))
}

// The expected label comes from a plain list of the open phases.
func TestLabelIsTheLatestOpenPhase(t *testing.T) {
	setOwnLabel("own", "yes")
	random := rand.New(rand.NewPCG(1, 2))
	var frames []*Frame
	var groups []string
	for range 20000 {
		if len(frames) == 0 || (len(frames) < 6 && random.IntN(2) == 0) {
			group := fmt.Sprint(random.IntN(3))
			frames = append(frames, Enter(group))
			groups = append(groups, group)
		} else {
			i := random.IntN(len(frames))
			frames[i].Leave()
			frames[i].Leave()
			frames = slices.Delete(frames, i, i+1)
			groups = slices.Delete(groups, i, i+1)
		}
		if len(groups) == 0 {
			expect(t, "own=yes")
		} else {
			expect(t, "own=yes phase="+groups[len(groups)-1])
		}
	}
}

func TestContextAddsItsLabelsForAWhile(t *testing.T) {
	setOwnLabel("own", "yes")
	outer := Enter("outer")
	ctx, middle := EnterContext(pprof.WithLabels(t.Context(), pprof.Labels("tenant", "a")), "middle")
	expect(t, "own=yes phase=middle tenant=a")
	inner := Enter("inner")
	expect(t, "own=yes phase=inner tenant=a")
	inner.Leave()
	pprof.Do(ctx, pprof.Labels("step", "1"), func(context.Context) {
		expect(t, "own=yes phase=middle step=1 tenant=a")
	})
	middle.Leave()
	expect(t, "own=yes phase=outer")
	outer.Leave()
	expect(t, "own=yes")
}

func TestLeavingAnotherGoroutinesFrameKeepsOurLabel(t *testing.T) {
	theirs := make(chan *Frame)
	go func() { theirs <- Enter("decode") }()
	frame := <-theirs
	ours := Enter("decode")
	frame.Leave()
	expect(t, "phase=decode")
	ours.Leave()
	expect(t, "")
}

func TestLabelLeftBehindGoesWithTheNextPhase(t *testing.T) {
	done := make(chan struct{})
	frames := make(chan *Frame)
	go func() {
		(<-frames).Leave()
		close(done)
	}()
	frames <- Enter("handed over")
	<-done
	Enter("next").Leave()
	expect(t, "")
}

func TestLabelsThatTheProgramSetsLaterStay(t *testing.T) {
	frame := Enter("a")
	setOwnLabel("own", "later")
	frame.Leave()
	expect(t, "own=later")
}

// A CPU profile keeps each different pointer that it sees.
func TestSetsAreReused(t *testing.T) {
	seen := map[labels]bool{}
	for range 1000 {
		ctx, outer := EnterContext(t.Context(), "outer")
		_, inner := EnterContext(ctx, "inner")
		seen[goroutineLabels()] = true
		inner.Leave()
		seen[goroutineLabels()] = true
		outer.Leave()
	}
	if len(seen) != 2 {
		t.Errorf("two groups used %d sets", len(seen))
	}
}

func TestBookkeepingIsBounded(t *testing.T) {
	for i := range 3 * maxSets {
		setOwnLabel("request", fmt.Sprint(i))
		Enter("ended").Leave()
		expect(t, fmt.Sprint("request=", i))
	}
	for range 3 * maxSets {
		Enter("never ended")
	}
	if len(known) > maxSets || len(free) > maxSets {
		t.Errorf("%d sets and %d recipes are kept, want at most %d", len(known), len(free), maxSets)
	}
}
