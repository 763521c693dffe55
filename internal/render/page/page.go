// Package page writes report.html: one file that needs no network.
package page

import (
	"cmp"
	_ "embed" // for the assets
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

var (
	//go:embed assets/page.js
	script string
	//go:embed assets/uplot/uPlot.iife.min.js
	uplotScript string
	//go:embed assets/uplot/uPlot.min.css
	uplotStyle string
	//go:embed assets/uplot/LICENSE
	uplotLicence string
)

const (
	// maxRows is above the cap on groups.
	maxRows = 1000
	// shownVerdicts fill the first screen; the others fold away.
	shownVerdicts = 6
)

// Render returns the page of a run. view may be nil. A live page asks its own
// address for news.
func Render(run *profile.Run, view *chart.View, live bool) ([]byte, error) {
	s, plots := summary.Of(run, maxRows), newPlots(run, view)
	data, err := json.Marshal(plots) // it escapes <, so nothing in it can end the script
	if err != nil {
		return nil, err
	}
	var d Doc
	d.Begin(s.Heading.Head)
	d.Printf(`<main data-live="%t" data-status="%s"><header class="%s"><h1>%s</h1>`, live, string(run.Status), s.Heading.Tone, s.Heading.Head)
	d.Paragraphs(s.Heading.Lines)
	d.Printf(`<p class="faint">%s</p></header>`, about(run))
	d.cards(s.Verdicts[:min(len(s.Verdicts), shownVerdicts)], plots)
	if more := s.Verdicts[min(len(s.Verdicts), shownVerdicts):]; len(more) > 0 {
		d.Printf("<details><summary>%s</summary>", text.Count(len(more), "more verdict"))
		d.cards(more, plots)
		d.Printf("</details>")
	}
	d.cards(slices.Concat(s.Findings, s.Stalls), plots)
	d.tiles(run)
	d.Printf(`<section id="timeline"><noscript>The charts need JavaScript.</noscript></section><section id="distributions"></section>` + "\n")
	for _, t := range s.Tables {
		d.Table(t)
	}
	d.notes(slices.Concat(s.Notes, plots.Notes))
	d.WriteString(`<script id="data" type="application/json">` + string(text.SafeJSON(data)) + "</script></main>\n")
	d.WriteString("<!-- The charts are drawn by uPlot.\n" + uplotLicence + "\n-->\n<style>" + uplotStyle + "</style>\n")
	d.WriteString("<script>" + uplotScript + "</script>\n<script>" + script + "</script>\n")
	return d.End(), nil
}

func about(run *profile.Run) string {
	parts := []string{run.Host.Hostname, run.Host.CPUModel}
	if !run.StartedAt.IsZero() {
		parts = append(parts, run.StartedAt.UTC().Format(time.DateTime+" MST"))
	}
	parts = append(parts, text.Clip(strings.Join(run.Command, " "), 200))
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

// cards gives a verdict the colour of its group's bands.
func (d *Doc) cards(items []summary.Item, p *plots) {
	d.Printf(`<div class="cards">`)
	for _, item := range items {
		d.Printf(`<article class="%s"`, item.Tone)
		if i := slices.IndexFunc(p.Lanes, func(l lane) bool { return l.Name == item.Group && !l.Rest }); i >= 0 {
			d.Printf(` style="--tone: var(--c%d)"`, i)
		}
		d.Printf("><h3>%s</h3>", item.Head)
		d.Paragraphs(item.Lines)
		d.Printf("</article>\n")
	}
	d.Printf("</div>")
}

// tiles are the few figures that people come for.
func (d *Doc) tiles(run *profile.Run) {
	tile := func(name, value string) {
		if value != text.Absent {
			d.Printf("<div><b>%s</b>%s</div>", value, name)
		}
	}
	d.Printf(`<div class="tiles">`)
	t := cmp.Or(run.Throughput, &profile.Throughput{})
	tile("tokens/s in all", text.Or(t.OutputTokensPerS, text.Number))
	tile("tokens/s a stream", text.Or(t.DecodeTokensPerS, text.Number))
	tile("TTFT p50", text.Or(t.TTFTMS, func(d profile.Dist) string { return text.Seconds(d.P50 / 1e3) }))
	tile("ITL p50", text.Or(t.ITLMS, func(d profile.Dist) string { return text.Seconds(d.P50 / 1e3) }))
	tile("peak memory", text.Or(run.Total.Memory.RSSPeakBytes, text.Bytes))
	tile("cores", text.Or(run.Total.CPU.CoresMean, text.Cores))
	d.Printf("</div>\n")
}

func (d *Doc) notes(notes []string) {
	if len(notes) == 0 {
		return
	}
	d.Printf(`<section><h2>Notes</h2><ul class="faint">`)
	for _, note := range notes {
		d.Printf("<li>%s</li>", note)
	}
	d.Printf("</ul></section>\n")
}
