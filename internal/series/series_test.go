package series

import (
	"strings"
	"testing"

	"github.com/scope/scope/profile"
)

func TestEveryRowIsWhole(t *testing.T) {
	seen := map[key]bool{}
	for _, row := range All() {
		if seen[key{row.Of, row.Name}] {
			t.Errorf("%s has two rows", row.Name)
		}
		seen[key{row.Of, row.Name}] = true
		if !strings.HasSuffix(row.Doc, ".") {
			t.Errorf("%s has no sentence that says what it is", row.Name)
		}
		if row.Unit.Divisor == 0 {
			t.Errorf("%s has no unit", row.Name)
		}
		// Time only ever adds up, so a gauge of it is a row whose kind was forgotten.
		if (row.Unit == Nanoseconds || row.Unit == Joules || row.AtEdges) && row.Kind != Counter {
			t.Errorf("%s must be a counter", row.Name)
		}
		isDrawn := row.Line.Panel.Title != ""
		if isDrawn && (row.Line.Over > 0) != (row.Kind == Counter) {
			t.Errorf("%s: a counter's line needs Over, and no other line may have it", row.Name)
		}
	}
}

func TestEveryFigureSuitsItsReading(t *testing.T) {
	for _, row := range All() {
		for _, f := range row.Figures {
			ofCounter := f.Stat == Amount || f.Stat == Rate || f.Stat == PerSecond || f.Stat == Share
			if f.Stat != Derived && ofCounter != (row.Kind == Counter) {
				t.Errorf("%s cannot be worked out from the kind of %s", f.Field, row.Name)
			}
			if f.Stat == Growth && row.Kind != Level {
				t.Errorf("%s is a growth, so %s must be a level", f.Field, row.Name)
			}
			if f.Merge == Same && row.Of != GPU {
				t.Errorf("%s: only a card is read whole by every rank", f.Field)
			}
		}
	}
}

func roundTrip[H Holder](holder H, f Figure) *float64 {
	seven := 7.0
	Set(holder, f, &seven)
	return Get(holder, f)
}

func TestEveryFigureHasAFieldOfItsOwn(t *testing.T) {
	taken := map[key]bool{}
	for _, row := range All() {
		for _, f := range row.Figures {
			got := roundTrip(&profile.Group{}, f)
			if row.Of == GPU {
				got = roundTrip(&profile.GPU{}, f)
			}
			if got == nil || *got != 7 {
				t.Errorf("%s: run.json has no number at %s", row.Name, f.Field)
			}
			if taken[key{row.Of, f.Field}] {
				t.Errorf("two figures fill %s", f.Field)
			}
			taken[key{row.Of, f.Field}] = true
		}
	}
}

func TestSetRoundsAndClears(t *testing.T) {
	var g profile.Group
	f := Figure{Field: "memory.swap_peak_bytes"}
	value := 2.6
	Set(&g, f, &value)
	if got := g.Memory.SwapPeakBytes; got == nil || *got != 3 {
		t.Fatalf("got %v, want 3", got)
	}
	Set(&g, f, nil)
	if g.Memory.SwapPeakBytes != nil || Get(&g, f) != nil {
		t.Error("the figure is still there")
	}
}

func TestColumn(t *testing.T) {
	for _, c := range []struct {
		source, name, want string
		divisor            float64
	}{
		{"", "cpu", "cpu_s", 1e9},
		{"disk:sda", "read", "read_bytes", 1},
		{"gpu:GPU-1", "energy", "energy_j", 1},
		{"gauge", "cpu", "cpu", 1},
		{"", "from_a_later_version", "from_a_later_version", 1},
	} {
		got, divisor := Column(c.source, c.name)
		if got != c.want || divisor != c.divisor {
			t.Errorf("Column(%q, %q) = %q, %g", c.source, c.name, got, divisor)
		}
	}
}
