// Package page writes report.html: one file that needs no network.
//
// The words and tables come from package summary, and the lines from package
// chart. Words are written as HTML here. The lines go into the page as JSON,
// and the scripts in assets draw them in the browser.
package page

import (
	"cmp"
	_ "embed" // for the assets
	"encoding/json"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

var (
	//go:embed assets/format.js
	formatScript string
	//go:embed assets/charts.js
	chartsScript string
	//go:embed assets/page.js
	pageScript string
	//go:embed assets/uplot/uPlot.iife.min.js
	uplotScript string
	//go:embed assets/uplot/uPlot.min.css
	uplotStyle string
	//go:embed assets/uplot/LICENSE
	uplotLicence string
)

const (
	// maxRows is above the cap on groups, so that a table on the page has them all.
	maxRows = 1000
	// shownVerdicts fill the first screen. The others fold away.
	shownVerdicts = 6
)

// Render returns the page of a run. view may be nil. A live page fetches its own
// address again every few seconds.
func Render(run *profile.Run, view *chart.View, live bool) ([]byte, error) {
	return RenderBy(run, view, live, "")
}

// RenderBy is [Render] with the requests split by one attribute only, unless by is empty.
func RenderBy(run *profile.Run, view *chart.View, live bool, by string) ([]byte, error) {
	words := summary.Of(run, summary.Options{Rows: maxRows, By: by})
	plots := newPlots(run, view)
	// Marshal escapes "<", so no name in the data can end the script element.
	data, err := json.Marshal(plots)
	if err != nil {
		return nil, err
	}

	var d Doc
	d.Begin(words.Heading.Head)
	d.Printf(`<main data-live="%t" data-status="%s">`, live, string(run.Status))
	d.header(words.Heading, run)
	d.verdicts(words.Verdicts, plots)
	d.cards(slices.Concat(words.Findings, words.Stalls), plots)
	d.tiles(run)
	d.Printf(`<section id="timeline"><noscript>The charts need JavaScript.</noscript></section>`)
	d.Printf(`<section id="distributions"></section>` + "\n")
	for _, t := range words.Tables {
		d.Table(t)
	}
	d.notes(slices.Concat(words.Notes, plots.Notes))
	d.WriteString(`<script id="data" type="application/json">` + string(text.SafeJSON(data)) + "</script></main>\n")

	d.WriteString("<!-- The charts are drawn by uPlot.\n" + uplotLicence + "\n-->\n")
	d.WriteString("<style>" + uplotStyle + "</style>\n")
	d.WriteString("<script>" + uplotScript + "</script>\n")
	d.WriteString("<script>\"use strict\";\n" + formatScript + chartsScript + pageScript + "</script>\n")
	return d.End(), nil
}

func (d *Doc) header(heading summary.Item, run *profile.Run) {
	about := []string{run.Host.Hostname, run.Host.CPUModel, text.Clip(strings.Join(run.Command, " "), 200)}
	about = slices.DeleteFunc(about, func(s string) bool { return s == "" })

	d.Printf(`<header class="%s"><h1>%s</h1>`, heading.Tone, heading.Head)
	d.Paragraphs(heading.Lines)
	d.Printf(`<p class="faint">%s</p></header>`, strings.Join(about, " · "))
}

func (d *Doc) verdicts(items []summary.Item, p *plots) {
	shown := min(len(items), shownVerdicts)
	d.cards(items[:shown], p)
	if folded := items[shown:]; len(folded) > 0 {
		d.Printf("<details><summary>%s</summary>", text.Count(len(folded), "more verdict"))
		d.cards(folded, p)
		d.Printf("</details>")
	}
}

// cards writes a box for each item. A verdict gets the colour that its group has in the charts.
func (d *Doc) cards(items []summary.Item, p *plots) {
	d.Printf(`<div class="cards">`)
	for _, item := range items {
		d.Printf(`<article class="%s"`, item.Tone)
		colour := slices.IndexFunc(p.Lanes, func(l lane) bool { return l.Name == item.Group && !l.Rest })
		if colour >= 0 {
			d.Printf(` style="--tone: var(--c%d)"`, colour)
		}
		d.Printf("><h3>%s</h3>", item.Head)
		d.Paragraphs(item.Lines)
		d.Printf("</article>\n")
	}
	d.Printf("</div>")
}

// tiles writes the few figures that people come for.
func (d *Doc) tiles(run *profile.Run) {
	tile := func(name, value string) {
		if value != text.Absent {
			d.Printf("<div><b>%s</b>%s</div>", value, name)
		}
	}
	median := func(d profile.Dist) string { return text.Seconds(d.P50 / 1e3) }
	requests := cmp.Or(run.Throughput, &profile.Throughput{})

	d.Printf(`<div class="tiles">`)
	tile("tokens/s in all", text.Or(requests.OutputTokensPerS, text.Number))
	tile("tokens/s a stream", text.Or(requests.DecodeTokensPerS, text.Number))
	tile("TTFT p50", text.Or(requests.TTFTMS, median))
	tile("ITL p50", text.Or(requests.ITLMS, median))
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
