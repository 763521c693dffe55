package report

import (
	"bytes"
	"fmt"
	"io"
	"net/url"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// writeBenchmarks writes Go's benchmark format, with a line for each group. The
// run's label is left out, because benchstat would keep runs with different labels apart.
func writeBenchmarks(w io.Writer, s *Source) error {
	run := s.Run
	// A stretch has the length that was asked for, even if the run goes on after it.
	complete := run.Status == profile.StatusOK || (run.Stretch != nil && run.Status == profile.StatusRunning)
	if !complete {
		return fmt.Errorf("the run's status is %s, and benchstat would take it for a whole one", run.Status)
	}
	s.tellCoverage()

	var b bytes.Buffer
	writeSetting(&b, "goos", run.Host.OS)
	writeSetting(&b, "goarch", run.Host.Arch)
	writeSetting(&b, "cpu", run.Host.CPUModel)
	for _, kind := range figures.OfRun {
		better := "lower"
		if kind.Higher {
			better = "higher"
		}
		fmt.Fprintf(&b, "Unit %s better=%s\n", kind.Unit, better)
	}
	for _, name := range append(run.GroupNames(), profile.TotalName) {
		// benchstat reads a last "-N" as a count of processors. This one protects a name such as "layer-2".
		fmt.Fprintf(&b, "BenchmarkRun/group=%s-1 1", url.QueryEscape(name))
		for _, kind := range figures.Kinds(name) {
			if value := kind.Of(run, run.Group(name)); value != nil {
				fmt.Fprintf(&b, " %.9g %s", *value*kind.Scale, kind.Unit)
			}
		}
		b.WriteByte('\n')
	}
	_, err := b.WriteTo(w)
	return err
}

func writeSetting(b *bytes.Buffer, key, value string) {
	if value != "" {
		fmt.Fprintf(b, "%s: %s\n", key, text.Printable(value))
	}
}
