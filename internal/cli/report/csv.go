package report

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// These bound what a foreign file can cost, and a row's width.
const maxColumns, maxOpen = 1024, 600

// WriteGroups writes CSV with a row for each group, then one for the whole run.
func WriteGroups(w io.Writer, s *Source) error {
	header := []string{"group", "count", "tokens"}
	for _, k := range figures.OfRun {
		header = append(header, k.Name)
	}
	rows := [][]string{append(header, "cores_mean", "verdict")}
	for _, name := range append(s.Run.GroupNames(), profile.TotalName) {
		g := s.Run.Group(name)
		row := append([]string{text.Cell(name), text.Whole(g.Count), cell(g.Tokens)}, make([]string, len(figures.OfRun))...)
		for _, k := range figures.Kinds(name) {
			row[slices.Index(header, k.Name)] = cell(k.Of(s.Run, g))
		}
		rows = append(rows, append(row, cell(g.CPU.CoresMean), text.Cell(s.Run.Diagnosis.Verdicts[name].Cause)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// cell is empty for what was not measured.
func cell[N int64 | float64](v *N) string {
	if v == nil {
		return ""
	}
	return text.Exact(float64(*v))
}

type column struct {
	index   int
	divisor float64
}

// writeSamples writes a row for each reading, with the cells that it filled.
// It reads the recording twice, so that it can hold one row at a time.
func writeSamples(w io.Writer, s *Source) error {
	if s.recordings == nil {
		return errors.New("this run has no recording, so it has no samples: add --rows groups")
	}
	header, columns := []string{"t_s", "groups"}, map[[2]string]column{}
	err := s.scan(func(r profile.Record) {
		for i := 0; r.Tick != nil && i < len(r.Tick.Values); i++ {
			key := [2]string{r.Tick.Source, r.Tick.Values[i].Name}
			if _, known := columns[key]; !known && len(columns) < maxColumns {
				name, divisor := series.Column(key[0], key[1])
				columns[key] = column{len(header), divisor}
				header = append(header, text.Cell(s.prefix(key[0])+name))
			}
		}
	})
	if err != nil {
		return err
	}
	out, row, open, names := csv.NewWriter(w), make([]string, len(header)), map[string]bool{}, ""
	_ = out.Write(header) // Error has it
	err = s.scan(func(r profile.Record) {
		if r.Tick == nil {
			return
		}
		if follow(open, r.Tick.Groups) {
			names = text.Cell(strings.Join(slices.Sorted(maps.Keys(open)), ";"))
		}
		clear(row)
		row[0], row[1] = text.Exact(float64(r.Tick.T)/1e9), names
		for _, v := range r.Tick.Values {
			if c, ok := columns[[2]string{r.Tick.Source, v.Name}]; ok {
				row[c.index] = text.Exact(v.V / c.divisor)
			}
		}
		if len(r.Tick.Values) > 0 {
			_ = out.Write(row)
		}
	})
	out.Flush()
	return errors.Join(err, out.Error())
}

// follow keeps the set of open groups, and reports whether it changed.
func follow(open map[string]bool, groups []profile.Activity) (changed bool) {
	for _, a := range groups {
		if a.Open == 0 && open[a.Group] {
			delete(open, a.Group)
			changed = true
		} else if a.Open > 0 && !open[a.Group] && len(open) < maxOpen {
			open[a.Group], changed = true, true
		}
	}
	return changed
}

func (s *Source) prefix(source string) string {
	if source == "" {
		return ""
	}
	if i := slices.IndexFunc(s.Run.Devices, func(d profile.Device) bool { return series.GPUPrefix+d.UUID == source }); i >= 0 {
		return fmt.Sprintf("gpu%d.", i)
	}
	return source + "."
}
