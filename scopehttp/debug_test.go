package scopehttp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

func ExampleDebug() {
	dir, _ := os.MkdirTemp("", "scope")
	defer os.RemoveAll(dir)
	p := scope.Start(dir)
	defer p.Stop()

	mux := http.NewServeMux()
	mux.Handle("/debug/scope/", scopehttp.Debug(p))

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/debug/scope/run.json", nil))
	var run profile.Run
	err := json.Unmarshal(w.Body.Bytes(), &run)
	fmt.Println(run.Status, err)
	// Output: running <nil>
}

func TestDebugOfAnyProfile(t *testing.T) {
	stopped := scope.Start(t.TempDir())
	stopped.Stop()
	for p, want := range map[*scope.Profile]string{nil: "no directory", scope.Start(""): "no directory", stopped: "run: ok"} {
		w := httptest.NewRecorder()
		scopehttp.Debug(p).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), want) {
			t.Errorf("status %d, or the page lacks %q", w.Code, want)
		}
	}
}
