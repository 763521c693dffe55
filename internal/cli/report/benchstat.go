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
// label is left out: benchstat would keep runs with different labels apart.
func writeBenchmarks(w io.Writer, s *Source) error {
	if s.Run.Status != profile.StatusOK {
		return fmt.Errorf("the run's status is %s, and benchstat would take it for a whole one", s.Run.Status)
	}
	var b bytes.Buffer
	for _, c := range [][2]string{{"goos", s.Run.Host.OS}, {"goarch", s.Run.Host.Arch}, {"cpu", s.Run.Host.CPUModel}} {
		if c[1] != "" {
			fmt.Fprintf(&b, "%s: %s\n", c[0], text.Printable(c[1]))
		}
	}
	for _, k := range figures.OfRun {
		fmt.Fprintf(&b, "Unit %s better=%s\n", k.Unit, map[bool]string{true: "higher", false: "lower"}[k.Higher])
	}
	for _, name := range append(s.Run.GroupNames(), profile.TotalName) {
		// The suffix keeps a name such as "layer-2" from being read as a count of processors.
		fmt.Fprintf(&b, "BenchmarkRun/group=%s-1 1", url.QueryEscape(name))
		for _, k := range figures.Kinds(name) {
			if v := k.Of(s.Run, s.Run.Group(name)); v != nil {
				fmt.Fprintf(&b, " %.9g %s", *v*k.Scale, k.Unit)
			}
		}
		b.WriteByte('\n')
	}
	_, err := b.WriteTo(w)
	return err
}
