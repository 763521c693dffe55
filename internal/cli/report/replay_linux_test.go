package report

import (
	"fmt"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"replay": func(args []string) {
		testenv.Must(replay.Recording(store.Recordings(args[0])[0], false))
		fmt.Print(testenv.Status("VmHWM"))
	}})
}

// Each replay is a process of its own, so that its peak is too.
func BenchmarkReplay(b *testing.B) {
	for _, hours := range []int{1, 10} {
		b.Run(fmt.Sprint("hours=", hours), func(b *testing.B) {
			dir := fakerun.Run{Seconds: hours * 3600}.Write(b)
			var peak float64
			for b.Loop() {
				testenv.Must(fmt.Sscan(string(testenv.Must(testenv.Child(b, "replay", dir).Output())), &peak))
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*hours), "s/hour")
			b.ReportMetric(peak/(1<<20), "peak-MiB")
		})
	}
}
