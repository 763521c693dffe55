package series

import (
	"testing"

	"github.com/scope/scope/profile"
)

func TestScreen(t *testing.T) {
	cores := int64(2)
	cardMemory := int64(1000)
	var s Screen
	s.Follow(profile.Record{Host: &profile.Host{CPUCount: &cores}})
	s.Follow(profile.Record{Device: &profile.Device{UUID: "x", MemoryTotalBytes: &cardMemory}})

	const dropped = -1
	steps := []struct {
		what, source, name string
		ms                 int64
		read, want         float64
	}{
		{"a full card", GPUPrefix + "x", Memory, 0, 1000, 1000},
		{"more than the card holds", GPUPrefix + "x", Memory, 0, 1001, dropped},
		{"a card of unknown size", GPUPrefix + "y", Memory, 0, 1001, 1001},
		{"a gauge with a reading's name", GaugeSource, Utilization, 0, 7, 7},
		{"a counter's first reading", "", OtherCPU, 0, 50e9, 50e9},
		{"two cores", "", OtherCPU, 1000, 52e9, 52e9},
		{"a hundred cores", "", OtherCPU, 2000, 152e9, dropped},
		{"one core after the jump", "", OtherCPU, 3000, 153e9, 53e9},
	}
	for _, step := range steps {
		tick := &profile.Tick{T: step.ms * 1e6, Source: step.source}
		got, ok := s.Check(tick, profile.Value{Name: step.name, V: step.read})
		if !ok {
			got = dropped
		}
		if got != step.want {
			t.Errorf("%s: got %v, want %v", step.what, got, step.want)
		}
	}
}
