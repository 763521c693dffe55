package scope_test

import (
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
)

func tokens(timer *scope.TokenTimer) func(int) {
	return func(n int) {
		for range n {
			timer.Token()
		}
	}
}

func phases(n int) {
	for range n {
		scope.Phase("decode").End()
	}
}

func BenchmarkToken(b *testing.B) {
	defer scope.Start(b.TempDir()).Stop()
	inClockReads(b, tokens(scope.NewTokenTimer()))
}

func BenchmarkPhase(b *testing.B) {
	defer scope.Start(b.TempDir()).Stop()
	inClockReads(b, phases)
}

func BenchmarkTokenSwitchedOff(b *testing.B) {
	inClockReads(b, tokens(scope.Start("").NewTokenTimer()))
}

// A timer that keeps its own summary must read the clock.
func BenchmarkTokenWithoutProfile(b *testing.B) { inClockReads(b, tokens(scope.NewTokenTimer())) }

func BenchmarkPhaseWithoutProfile(b *testing.B) { inClockReads(b, phases) }

func TestHotPathDoesNotAllocate(t *testing.T) {
	testenv.NoRace(t)
	defer scope.Start(t.TempDir()).Stop()
	timer := scope.NewTokenTimer()
	// The first of these phases are listed, and read at their edges.
	if n := testing.AllocsPerRun(2000, func() {
		span := scope.Phase("step", scope.Group("decode"), scope.Tokens(1))
		timer.Token()
		span.AddTokens(1)
		span.End()
	}); n != 0 {
		t.Errorf("%v allocations a step, want 0", n)
	}
}

func BenchmarkPhaseInParallel(b *testing.B) {
	defer scope.Start(b.TempDir()).Stop()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			scope.Phase("decode").End()
		}
	})
}
