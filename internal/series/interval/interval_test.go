package interval

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/scope/scope/profile"
)

func stretch(from, to, covered int64) profile.Stretch {
	return profile.Stretch{From: from, To: to, Covered: covered}
}

// The expected values come from marking each unit of time in an array.
func TestCoverAndUnionCountEachMomentOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var set Set
		var all []profile.Stretch
		var marked [300]bool
		var total int64
		for range 30 {
			from := random.Int64N(280)
			to := from + random.Int64N(20)
			var want int64
			for i := from; i < to; i++ {
				if !marked[i] {
					marked[i] = true
					want++
				}
			}
			if got := set.Cover(from, to); got != want {
				t.Fatalf("after %v, Cover(%d, %d) = %d, want %d", all, from, to, got, want)
			}
			all = append(all, Solid(from, to))
			total += want
		}
		if got, sure := Union(all); got != total || !sure {
			t.Fatalf("Union(%v) = %d, %v, want %d for sure", all, got, sure, total)
		}
	}
}

func TestCoverTakesGapsAsEvenlySpread(t *testing.T) {
	set := Set{stretch(0, 100, 50)}
	added := set.Cover(40, 60)
	want := Set{stretch(0, 40, 20), Solid(40, 60), stretch(60, 100, 20)}
	if added != 10 || !slices.Equal(set, want) {
		t.Errorf("added %d and left %v, want 10 and %v", added, set, want)
	}
}

func TestJoiningKeepsTheCoveredTime(t *testing.T) {
	three := func() (set Set) {
		set.Append(Solid(0, 5), 2)
		set.Append(Solid(6, 10), 2)
		set.Append(Solid(50, 60), 2)
		set.Append(Solid(65, 70), 2)
		return set
	}
	oldest := three()
	oldest.JoinOldest(2)
	if want := (Set{stretch(0, 60, 19), Solid(65, 70)}); !slices.Equal(oldest, want) {
		t.Errorf("JoinOldest left %v, want %v", oldest, want)
	}
	closest := three()
	closest.JoinClosest(2)
	if want := (Set{stretch(0, 10, 9), stretch(50, 70, 15)}); !slices.Equal(closest, want) {
		t.Errorf("JoinClosest left %v, want %v", closest, want)
	}
}

func TestUnionIsUnsureWhereGapsOverlap(t *testing.T) {
	least, sure := Union([]profile.Stretch{stretch(0, 100, 50), stretch(0, 100, 30)})
	if least != 50 || sure {
		t.Errorf("got %d, %v, want 50 and not sure: it could be up to 80", least, sure)
	}
}
