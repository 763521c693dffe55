package sweep

import (
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/text"
)

// A csvFile is results.csv. It grows by a row as each run ends, so that a sweep
// that is killed leaves its rows behind.
type csvFile struct {
	file *os.File
	out  *csv.Writer
}

// startCSV writes the file anew, with the results that the sweep already has.
func (s *Sweep) startCSV() (*csvFile, error) {
	file, err := os.Create(filepath.Join(s.Dir, csvName))
	if err != nil {
		return nil, err
	}
	f := &csvFile{file: file, out: csv.NewWriter(file)}
	rows := [][]string{s.csvHeader()}
	for _, c := range s.Cases {
		for _, r := range s.results[c] {
			rows = append(rows, csvRow(c, r))
		}
	}
	if err := f.out.WriteAll(rows); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *csvFile) add(c *Case, r *Result) error { return f.out.WriteAll([][]string{csvRow(c, r)}) }

func (f *csvFile) close() error { return f.file.Close() }

func (s *Sweep) csvHeader() []string {
	ofResult := []string{"repeat", "status"}
	for _, figure := range figures.OfRun {
		ofResult = append(ofResult, figure.Name)
	}
	ofResult = append(ofResult, "verdict", "reason")

	header := []string{"case"}
	for _, p := range s.Params {
		name := p.Name
		if name == "case" || slices.Contains(ofResult, name) {
			name = "grid." + name // No two columns may share a name.
		}
		header = append(header, name)
	}
	return append(header, ofResult...)
}

func csvRow(c *Case, r *Result) []string {
	row := slices.Concat([]string{c.Name}, c.labels, []string{strconv.Itoa(r.Repeat), string(r.Status)})
	for _, figure := range figures.OfRun {
		cell := "" // It was not measured.
		if value, ok := r.Figures[figure.Name]; ok {
			cell = text.Exact(value)
		}
		row = append(row, cell)
	}
	row = append(row, r.Verdict, r.Reason)
	for i, cell := range row {
		row[i] = text.Cell(cell)
	}
	return row
}
