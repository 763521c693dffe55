package procprofile

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// keyedEngine serves a page that needs the key "hunter2", and redirects /to?url=U to U.
func keyedEngine(t *testing.T, seen func(*http.Request)) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen(r)
		switch {
		case r.URL.Path == "/to":
			http.Redirect(w, r, r.URL.Query().Get("url"), http.StatusTemporaryRedirect)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case r.Header.Get("Authorization") != "Bearer hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintln(w, "llamacpp:requests_processing 3")
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestMetricsKeyGoesOnlyToItsOwnServer(t *testing.T) {
	home := keyedEngine(t, func(*http.Request) {})
	other := keyedEngine(t, func(r *http.Request) {
		if headers := fmt.Sprint(r.Header); strings.Contains(headers, "hunter") {
			t.Errorf("another server was sent %s", headers)
		}
	})
	t.Setenv("RIGHT", "hunter2\n")
	t.Setenv("WRONG", "hunter3")
	for _, c := range []struct{ name, path, variable, want string }{
		{"the right key", "/metrics", "RIGHT", "[{requests_running 3}]"},
		{"no key", "/metrics", "", "HTTP 401; name the variable"},
		{"a wrong key", "/metrics", "WRONG", "refused the key"},
		{"a redirect within the server", "/to?url=/metrics", "RIGHT", "[{requests_running 3}]"},
		{"a redirect to another port", "/to?auth=hunter2&url=" + other.URL, "RIGHT", "redirects to another server"},
		{"a redirect in circles", "/loop", "RIGHT", "too many redirects"},
	} {
		page := testenv.Must(newMetricsPage(home.URL+c.path, c.variable))
		if got := fmt.Sprint(page.read(t.Context())); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.name, got, c.want)
		}
	}
}

func TestKeyGivenInPlaceOfItsVariableIsNotRepeated(t *testing.T) {
	_, err := newMetricsPage("http://127.0.0.1/metrics", "hunter2")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestWhichFailedScrapesGetANote(t *testing.T) {
	// Each letter is a reading: it succeeded, the server was down, or it refused.
	outcomes := map[rune]error{'.': nil, 'd': errors.New("down"), 'r': &refusal{status: 401}}
	for readings, want := range map[string]string{
		"ddr...dd":       "",
		"":               "the engine's metrics were not read: the run ended before the page answered",
		"ddrrd":          "the engine's metrics were not read: HTTP 401",
		"r..dd..":        "2 readings of the engine's metrics failed, so its gauges have gaps: down",
		"..rrrrrrrrrrrr": "12 readings of the engine's metrics failed, so its gauges have gaps: HTTP 401",
	} {
		var tally scrapeTally
		for _, reading := range readings {
			tally.add(outcomes[reading])
		}
		if got := tally.note(); got != want {
			t.Errorf("%q gave %q, want %q", readings, got, want)
		}
	}
}
