package report

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// writeImpossibleRun records 10 s on two cores, in which other processes use one
// and a card holds 100 bytes. At 5 s the counter jumps, and the card overflows.
func writeImpossibleRun(t *testing.T) (dir string) {
	dir = t.TempDir()
	file := testenv.Must(os.Create(filepath.Join(dir, store.RecordingFile)))
	defer file.Close()
	out := profile.NewWriter(file)
	add := func(r profile.Record) { testenv.Check(out.Write(r)) }

	cores := int64(2)
	cardMemory := int64(1000)
	add(profile.Record{Header: &profile.Header{Format: profile.Format, ID: "a", FastHz: 2, SlowHz: 2}})
	add(profile.Record{Host: &profile.Host{CPUCount: &cores}})
	add(profile.Record{Device: &profile.Device{UUID: "x", MemoryTotalBytes: &cardMemory}})
	var jump float64
	for now := int64(0); now <= 10e9; now += 5e8 {
		held := 100.0
		if now == 5e9 {
			jump = 900e9
			held = 5000
		}
		add(profile.Record{Tick: &profile.Tick{T: now, Paced: true, Values: profile.Values{{Name: series.OtherCPU, V: float64(now) + jump}}}})
		add(profile.Record{Tick: &profile.Tick{T: now, Source: series.GPUPrefix + "x", Values: profile.Values{{Name: series.Memory, V: held}}}})
	}
	add(profile.Record{End: true})
	testenv.Check(out.Flush())
	return dir
}

func TestImpossibleReadingsAreNotShown(t *testing.T) {
	dir := writeImpossibleRun(t)
	for _, stretch := range []replay.Range{{}, between(3*time.Second, 10*time.Second)} {
		columns := table(report(t, dir, Options{Format: "csv", Stretch: stretch}))
		for column, want := range map[string]float64{"other_cpu_s": 9.5, "gpu0.memory_bytes": 100} {
			var highest float64
			for _, cell := range columns[column] {
				value, _ := strconv.ParseFloat(cell, 64) // An empty cell gives 0.
				highest = max(highest, value)
			}
			testenv.Near(t, "the highest "+column, &highest, want, 0)
		}

		source := testenv.Must(read(dir, format{chartPoints: 64}, Options{Stretch: stretch}))
		source.close()
		var peaks []float64
		for _, panel := range source.view.Panels {
			var highest float64
			for _, value := range panel.Lines[0].Peak {
				if value > highest { // NaN is not.
					highest = value
				}
			}
			peaks = append(peaks, highest)
		}
		if !slices.Equal(peaks, []float64{1, 100}) {
			t.Errorf("the charts peak at %v, want 1 core and 100 bytes", peaks)
		}
	}
}
