package page

import (
	"bytes"
	_ "embed" // for the assets
	"fmt"
	"html"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

//go:embed assets/page.css
var style string

// A Doc builds HTML. It stands in for html/template, which would weigh on every
// program that imports scope.
type Doc struct{ bytes.Buffer }

// Printf writes markup, and escapes every string among args.
func (d *Doc) Printf(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = html.EscapeString(text.Printable(s))
		}
	}
	fmt.Fprintf(d, format, args...)
}

// Begin writes all that comes before the content. Its security policy lets the page
// reach nothing but its own address.
func (d *Doc) Begin(title string) {
	d.Printf(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; connect-src 'self'">
<link rel="icon" href="data:,"><title>%s</title>`, title)
	d.WriteString("\n<style>" + style + "</style></head><body>\n")
}

// End writes all that comes after the content, and returns the page.
func (d *Doc) End() []byte {
	d.WriteString("</body></html>\n")
	return d.Bytes()
}

// Table writes a table, which scrolls if it is wide or long.
func (d *Doc) Table(t summary.Table) {
	d.Printf("<section><h2>%s</h2>", t.Title)
	d.Paragraphs(t.Before)
	if len(t.Rows) > 0 {
		d.Printf(`<div class="scroll" tabindex="0"><table><thead><tr>`)
		for _, cell := range t.Header {
			d.Printf("<th>%s</th>", cell)
		}
		d.Printf("</tr></thead><tbody>\n")
		for _, row := range t.Rows {
			d.Printf("<tr>")
			for _, cell := range row {
				d.Printf("<td>%s</td>", cell)
			}
			d.Printf("</tr>\n")
		}
		d.Printf("</tbody></table></div>")
	}
	d.Paragraphs(t.After)
	d.Printf("</section>\n")
}

// Paragraphs writes each line as a paragraph.
func (d *Doc) Paragraphs(lines []string) {
	for _, line := range lines {
		d.Printf("<p>%s</p>", line)
	}
}
