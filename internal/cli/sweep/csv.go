package sweep

import (
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
)

// A csvFile grows by a row as each run ends.
type csvFile struct {
	file *os.File
	out  *csv.Writer
}

func (s *Sweep) startCSV() (*csvFile, error) {
	file, err := os.Create(filepath.Join(s.Dir, csvName))
	if err != nil {
		return nil, err
	}
	f, header := &csvFile{file, csv.NewWriter(file)}, []string{"case"}
	rest := []string{"repeat", "status"}
	for _, k := range figures.OfRun {
		rest = append(rest, k.Name)
	}
	rest = append(rest, "verdict", "reason")
	for _, p := range s.Params {
		if slices.Contains(rest, p.Name) || p.Name == "case" {
			p.Name = "grid." + p.Name
		}
		header = append(header, p.Name)
	}
	err = f.out.WriteAll([][]string{append(header, rest...)})
	for _, c := range s.Cases {
		for _, r := range s.results[c] {
			err = cmp.Or(err, f.add(c, r))
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *csvFile) add(c *Case, r *Result) error {
	row := slices.Concat([]string{c.Name}, c.values, []string{strconv.Itoa(r.Repeat), string(r.Status)})
	for _, k := range figures.OfRun {
		if v, ok := r.Figures[k.Name]; ok {
			row = append(row, text.Exact(v))
		} else {
			row = append(row, "")
		}
	}
	row = append(row, r.Verdict, r.Reason)
	for i := range row {
		row[i] = text.Cell(row[i])
	}
	return f.out.WriteAll([][]string{row})
}

func (f *csvFile) close() error { return f.file.Close() }
