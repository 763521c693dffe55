// Package enginemetrics reads an inference engine's Prometheus page into scope's gauges.
//
// A page lists metrics, and each metric has a series for every combination of its
// labels. Package engines says which metrics matter and what their labels mean.
// This package combines their series into one figure for each gauge, which package
// procprofile then records. It uses Prometheus's own parser, so only the scope
// command may import it: the library must stay light.
package enginemetrics

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/scope/scope/internal/format/engines"
	"github.com/scope/scope/profile"
)

// maxPage bounds a page. A router's has every histogram of every worker.
const maxPage = 32 << 20

// A source is what one metric's name stands for.
type source struct {
	engine *engines.Engine
	gauge  engines.Gauge
}

// sources holds each metric under both of its spellings: SGLang's router, and
// some other relays, write "sglang_" for "sglang:".
var sources = func() map[string]source {
	byName := map[string]source{}
	for _, e := range engines.All {
		for name, gauge := range e.Metrics {
			byName[name] = source{e, gauge}
			byName[strings.ReplaceAll(name, ":", "_")] = source{e, gauge}
		}
	}
	return byName
}()

// Read returns the gauges that a page holds, sorted by name. A gauge is left out
// if any of its series is not a possible value, since the rest would be a wrong total.
func Read(page io.Reader) (profile.Values, error) {
	data, err := io.ReadAll(io.LimitReader(page, maxPage+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxPage {
		return nil, fmt.Errorf("the page is over %d MiB", maxPage>>20)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(wantedLines(data))
	if err != nil {
		// The parser's message can quote a label, and this one is stored.
		return nil, errors.New("the page is not in Prometheus's text format")
	}
	gauges := map[engines.Gauge]float64{}
	for name, metric := range metrics {
		from, known := sources[name]
		if !known {
			continue
		}
		if figure, ok := from.combine(metric.GetMetric()); ok {
			// Two names for one gauge are an old and a new name for the same figure.
			gauges[from.gauge] = max(gauges[from.gauge], figure)
		}
	}
	if len(gauges) == 0 {
		return nil, errors.New("the page has no gauge of an engine that scope knows")
	}
	var values profile.Values
	for _, gauge := range slices.Sorted(maps.Keys(gauges)) {
		values = append(values, profile.Value{Name: string(gauge), V: gauges[gauge]})
	}
	return values, nil
}

// wantedLines keeps only the series of known metrics. Nearly all of a page is
// histograms, which would be costly to parse twice a second, and the parser
// refuses a whole page for one fault in any of them.
func wantedLines(page []byte) io.Reader {
	const byteOrderMark = "\uFEFF"
	page = bytes.TrimPrefix(page, []byte(byteOrderMark))
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		line = bytes.TrimSpace(line)
		nameEnd := bytes.IndexAny(line, "{ \t")
		if nameEnd < 0 {
			continue
		}
		if _, known := sources[string(line[:nameEnd])]; known {
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	return &wanted
}

// combine returns the fullest cache, or the sum of the requests, over the
// schedulers that a metric's series describe. A scheduler is a part of a server
// with requests of its own, such as one data-parallel rank.
func (s source) combine(series []*dto.Metric) (figure float64, ok bool) {
	schedulers := map[string]parts{}
	for _, one := range series {
		value := one.GetUntyped().GetValue() // wantedLines dropped the types.
		if !(value >= 0 && value < 1e15) {   // It is written so that NaN fails.
			return 0, false
		}
		scheduler, part := s.locate(one)
		if schedulers[scheduler] == nil {
			schedulers[scheduler] = parts{}
		}
		// Copies are published at slightly different moments, and some stay at 0.
		schedulers[scheduler][part] = max(schedulers[scheduler][part], value)
	}
	for _, p := range schedulers {
		if s.gauge == engines.KVCacheUsage {
			figure = max(figure, p.total())
		} else {
			figure += p.total()
		}
	}
	return figure, len(schedulers) > 0
}

// locate returns a key for the scheduler that a series is about, and which part of
// that scheduler's figure it holds.
func (s source) locate(series *dto.Metric) (scheduler, part string) {
	var identity []string
	for _, label := range series.GetLabel() {
		switch name := label.GetName(); {
		case name == s.engine.PartLabel:
			part = label.GetValue()
		case !slices.Contains(s.engine.CopyLabels, name):
			identity = append(identity, fmt.Sprintf("%q=%q", name, label.GetValue()))
		}
	}
	slices.Sort(identity)
	return strings.Join(identity, ","), part
}

// parts holds one scheduler's figure by the value of the engine's part label.
type parts map[string]float64

func (p parts) total() (sum float64) {
	if whole, given := p[""]; given {
		return whole
	}
	for _, value := range p {
		sum += value
	}
	return sum
}
