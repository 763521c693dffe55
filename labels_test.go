package scope_test

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
)

// expectLabels checks the calling goroutine's labels, as the runtime's goroutine
// profile prints them.
func expectLabels(t *testing.T, want string) {
	t.Helper()
	var dump strings.Builder
	testenv.Check(pprof.Lookup("goroutine").WriteTo(&dump, 1))
	for stack := range strings.SplitSeq(dump.String(), "\n\n") {
		if !strings.Contains(stack, "expectLabels") {
			continue
		}
		_, got, _ := strings.Cut(stack, "# labels: ")
		got, _, _ = strings.Cut(got, "\n")
		if got != want {
			t.Errorf("the goroutine's labels are %s, want %s", got, want)
		}
		return
	}
	t.Fatal("this goroutine is not in the profile")
}

func TestHotspotLabels(t *testing.T) {
	p := scope.Start(t.TempDir(), scope.WithHotspots())
	defer p.Stop()

	t.Run("phases that end out of order", func(t *testing.T) {
		a := scope.Phase("a")
		b := scope.Phase("b")
		a.End()
		expectLabels(t, `{"phase":"b"}`)
		b.End()
		expectLabels(t, "")
	})
	t.Run("Do inside a phase", func(t *testing.T) {
		defer scope.Phase("outer").End()
		scope.Do(t.Context(), "inner", func(context.Context) { expectLabels(t, `{"phase":"inner"}`) })
		expectLabels(t, `{"phase":"outer"}`)
	})
	t.Run("the program's own labels", func(t *testing.T) {
		pprof.Do(t.Context(), pprof.Labels("tenant", "x"), func(context.Context) {
			span := scope.Phase("a")
			expectLabels(t, `{"phase":"a", "tenant":"x"}`)
			span.End()
			expectLabels(t, `{"tenant":"x"}`)
		})
	})

	scope.Mark("last")
	open := scope.Phase("open at Stop")
	testenv.Check(p.Stop())
	expectLabels(t, "")
	open.End()
	expectLabels(t, "")
}
