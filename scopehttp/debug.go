package scopehttp

import (
	"net/http"
	"path"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/store"
)

// Debug serves p's report as a page that keeps itself up to date, and the run
// so far as "run.json" beneath it. Mount it at any path that ends in a slash.
//
// Like net/http/pprof, it shows the host's name and the command line to whoever
// can reach it.
func Debug(p *scope.Profile) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "only GET and HEAD are served", http.StatusMethodNotAllowed)
			return
		}
		kind, body, err := debugBody(p, path.Base(r.URL.Path))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(body) // the reader may have gone
	})
}

func debugBody(p *scope.Profile, name string) (kind string, body []byte, err error) {
	run := p.Report()
	if name == store.RunFile {
		body, err = store.Marshal(run)
		return "application/json", body, err
	}
	var view *chart.View
	if s := (*session.Handle)(p).Session(); s != nil {
		view = s.Chart(run)
	}
	body, err = page.Render(run, view, true)
	return "text/html; charset=utf-8", body, err
}
