package report

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

// list returns what WriteRequests writes.
func list(t *testing.T, name string, filter query.Filter, opts Options) string {
	t.Helper()
	var out strings.Builder
	if err := WriteRequests(&out, name, filter, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// liveServer returns an open profile's URL and directory, after five requests.
// Each is dated back by whole minutes, which dwarf any delay of the machine.
func liveServer(t *testing.T) (p *scope.Profile, url, dir string) {
	dir = t.TempDir()
	p = scope.Start(dir, scope.WithGPUs("none"))
	t.Cleanup(func() { p.Stop() })
	request := func(id, tenant string, minutes time.Duration, tokens int, err error) {
		timer := p.NewTokenTimer(scope.Since(time.Now().Add(-minutes * time.Minute)))
		timer.SetID(id)
		timer.SetAttr("tenant", tenant)
		timer.SetLabel("chat")
		timer.Add(tokens)
		timer.Fail(err)
	}
	request("a", "acme", 2, 1, nil)
	request("b", "zeta", 4, 1, nil)
	request("c", "acme", 1, 0, errors.New("no slot"))
	request("d", "zeta", 5, 0, context.Canceled)
	request("e", "acme", 3, 1, nil)

	mux := http.NewServeMux()
	mux.Handle("/debug/scope/", scopehttp.Debug(p))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return p, server.URL + "/debug/scope", dir
}

func TestAServerAndItsDirectoryGiveTheSameRequests(t *testing.T) {
	p, url, dir := liveServer(t)
	cases := map[string]struct {
		filter query.Filter
		want   string
	}{
		"as they ended":   {query.Filter{}, "a b c d e"},
		"the slowest":     {query.Filter{Slowest: 2}, "d b"},
		"by TTFT":         {query.Filter{Sort: "ttft"}, "b e a c d"},
		"failed":          {query.Filter{Outcome: profile.OutcomeFailed}, "c"},
		"one ID":          {query.Filter{ID: "e"}, "e"},
		"a tenant's":      {query.Filter{Attrs: []string{"tenant=acme"}, Slowest: 2}, "e a"},
		"a label's":       {query.Filter{Attrs: []string{"label=chat", "tenant=zeta"}}, "b d"},
		"nobody's at all": {query.Filter{Attrs: []string{"tenant=none"}}, ""},
	}
	check := func(name string) {
		for title, c := range cases {
			rows := list(t, name, c.filter, Options{Format: "csv", Stretch: replay.Range{Last: time.Hour}})
			if got := strings.Join(table(rows)["id"], " "); got != c.want {
				t.Errorf("%s, from %s: got %q, want %q", title, name, got, c.want)
			}
		}
		if err := WriteRequests(io.Discard, name, query.Filter{ID: "x"}, Options{Format: "text"}); !errors.Is(err, ErrNoSuchID) {
			t.Errorf("an unknown ID, from %s: %v", name, err)
		}
	}
	check(url)
	testenv.Check(p.Stop())
	check(url)
	check(dir)
}

func TestEveryFormatOfALiveServer(t *testing.T) {
	_, url, _ := liveServer(t)
	all := everyFormat(t, url, Options{Stretch: replay.Range{Last: time.Hour}})
	var run profile.Run
	testenv.Check(json.Unmarshal([]byte(all["json"]), &run))
	if want := (profile.Requests{OK: 3, Failed: 1, Cancelled: 1}); run.Throughput.Requests != want {
		t.Errorf("the requests are %+v, want %+v", run.Throughput.Requests, want)
	}
	if countEvents(t, all["trace"])["request"] != 5 || table(all["csv"])["rss_bytes"] == nil {
		t.Error("the trace lacks requests, or the CSV lacks readings")
	}

	byTenant := table(report(t, url, Options{Format: "csv", By: "tenant"}))
	got := slices.Concat(byTenant["tenant"], byTenant["ok"], byTenant["cancelled"])
	if want := []string{"acme", "zeta", "2", "1", "0", "1"}; !slices.Equal(got, want) {
		t.Errorf("by tenant: got %q, want %q", got, want)
	}
}

func TestAWrongServerIsNamed(t *testing.T) {
	_, live, _ := liveServer(t)
	// The first release serves run.json whatever is asked, and its page for any other name.
	released := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/run.json" {
			_, _ = io.WriteString(w, `{"schema":"scope.run/1","status":"running"}`)
		} else {
			_, _ = io.WriteString(w, "<!doctype html>")
		}
	}))
	defer released.Close()

	lastHour := replay.Range{Last: time.Hour}
	for _, c := range []struct {
		url  string
		opts Options
		want string
	}{
		{strings.TrimSuffix(live, "/debug/scope"), Options{Format: "text"}, "mounts scopehttp.Debug"},
		{live, Options{Format: "text", Stretch: between(time.Hour, 2*time.Hour)}, "the run covers"},
		{released.URL, Options{Format: "text", Stretch: lastHour}, "too old"},
		{released.URL, Options{Format: "csv"}, "is a web page"},
	} {
		withPassword := strings.Replace(c.url, "://", "://user:hunter2@", 1)
		err := Write(io.Discard, withPassword, c.opts)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no password", err, c.want)
		}
	}
}

func TestRequestsStayText(t *testing.T) {
	dir := fakerun.Run{Seconds: 2, Name: fakerun.Nasty}.Write(t)
	for _, format := range []string{"text", "jsonl", "csv"} {
		out := list(t, dir, query.Filter{}, Options{Format: format})
		if strings.ContainsAny(out, "\x1b\u009b") || strings.Contains(out, "\n# h") || strings.Contains(out, `,"=`) {
			t.Errorf("%s lets the name through: %s", format, out)
		}
	}
}
