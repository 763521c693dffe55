package report

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// These bound the width of a row, and so what a foreign file can cost.
const (
	maxColumns    = 1024
	maxOpenGroups = 600
)

// samples collects a row for each tick.
//
// The header must come first, but the columns are known only after the last
// tick. A recording can have millions of ticks, so the rows wait in a temporary file.
type samples struct {
	columns  []column
	position map[column]int
	open     map[string]bool
	screen   series.Screen
	rows     int
	// summarised says that some rows stand for whole intervals.
	summarised bool

	file       *os.File
	compressor *gzip.Writer
	encoder    *gob.Encoder
	err        error
}

// A column is one reading of one source.
type column struct{ source, name string }

// A sample is one row. Its fields are exported for package gob.
type sample struct {
	At int64
	// Covers is the length of the interval that it summarises, or 0.
	Covers int64
	Open   []string
	// Values[i] belongs in the column at Positions[i].
	Positions []int
	Values    []float64
}

func newSamples() (*samples, error) {
	file, err := os.CreateTemp("", "scope-samples-")
	if err != nil {
		return nil, err
	}
	// Without a name, the file goes even if this process is killed. Windows refuses, and close tries again.
	_ = os.Remove(file.Name())
	compressor, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // Only a level that does not exist fails.
	return &samples{
		position:   map[column]int{},
		open:       map[string]bool{},
		file:       file,
		compressor: compressor,
		encoder:    gob.NewEncoder(compressor),
	}, nil
}

func (s *samples) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func (s *samples) add(r profile.Record) {
	s.screen.Follow(r)
	tick := r.Tick
	if tick == nil || s.err != nil {
		return
	}
	s.followGroups(tick.Groups)
	if len(tick.Values) == 0 {
		return
	}
	row := sample{At: tick.T, Open: slices.Sorted(maps.Keys(s.open))}
	if tick.Summary {
		row.Covers = tick.Took
		s.summarised = true
	}
	for _, v := range tick.Values {
		value, possible := s.screen.Check(tick, v)
		if !possible {
			continue
		}
		if position, ok := s.positionOf(column{tick.Source, v.Name}); ok {
			row.Positions = append(row.Positions, position)
			row.Values = append(row.Values, value)
		}
	}
	s.err = s.encoder.Encode(&row)
	s.rows++
}

func (s *samples) followGroups(groups []profile.Activity) {
	for _, activity := range groups {
		if activity.Open == 0 {
			delete(s.open, activity.Group)
		} else if len(s.open) < maxOpenGroups {
			s.open[activity.Group] = true
		}
	}
}

// positionOf returns where a column stands, and adds it if it is new and there is room.
func (s *samples) positionOf(c column) (position int, ok bool) {
	position, ok = s.position[c]
	if ok || len(s.columns) >= maxColumns {
		return position, ok
	}
	s.position[c] = len(s.columns)
	s.columns = append(s.columns, c)
	return s.position[c], true
}

// each reads the rows back, in order.
func (s *samples) each(visit func(*sample) error) error {
	if err := cmp.Or(s.err, s.compressor.Close()); err != nil {
		return fmt.Errorf("keeping the rows in a temporary file: %w", err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decompressor, err := gzip.NewReader(s.file)
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(decompressor)
	for range s.rows {
		var row sample
		if err := decoder.Decode(&row); err != nil {
			return err
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return nil
}

// writeSamples writes CSV with a row for each tick, and in it the cells that the tick read.
func writeSamples(w io.Writer, s *Source) error {
	if s.samples == nil {
		return errors.New("this run has no recording, so it has no samples: add --rows groups")
	}
	s.tellCoverage()

	header := []string{"t_s", "groups"}
	firstReading := len(header)
	var divisors []float64
	for _, c := range s.samples.columns {
		name, divisor := series.Column(c.source, c.name)
		if c.source == series.GaugeSource {
			name = s.name(name)
		}
		header = append(header, text.Cell(s.sourcePrefix(c.source)+name))
		divisors = append(divisors, divisor)
	}
	afterReadings := len(header)
	header = append(header, "time")
	if s.samples.summarised {
		header = append(header, "summary_s")
		s.tell("rows with a summary_s stand for that long before t_s, of which no detail is left: a level there is the interval's peak")
	}

	out := csv.NewWriter(w)
	_ = out.Write(header) // The writer keeps its error for the end.
	cells := make([]string, len(header))
	err := s.samples.each(func(row *sample) error {
		clear(cells)
		atS := float64(row.At) / 1e9
		cells[0] = text.Exact(atS)
		cells[1] = s.groupsCell(row.Open)
		for i, position := range row.Positions {
			cells[firstReading+position] = text.Exact(row.Values[i] / divisors[position])
		}
		cells[afterReadings] = s.Run.TimeAt(atS).UTC().Format(time.RFC3339Nano)
		if row.Covers > 0 {
			cells[afterReadings+1] = text.Exact(float64(row.Covers) / 1e9)
		}
		return out.Write(cells)
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

func (s *Source) groupsCell(open []string) string {
	for i, group := range open {
		open[i] = s.name(group)
	}
	return text.Cell(strings.Join(open, ";"))
}

// sourcePrefix returns what a source's columns begin with. A card goes by its position.
func (s *Source) sourcePrefix(source string) string {
	uuid, isCard := strings.CutPrefix(source, series.GPUPrefix)
	card := slices.Index(s.cardUUIDs, uuid)
	switch {
	case source == "":
		return ""
	case isCard && card >= 0:
		return fmt.Sprintf("gpu%d.", card)
	}
	return s.name(source) + "."
}
