package compare

import (
	"errors"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/render/gate"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopehttp"
)

// serve makes one request a second. Every nth fails, or none if that is 0.
func serve(p *scope.Profile, seconds int, ttft time.Duration, nth int) {
	for i := range seconds {
		timer := p.NewTokenTimer()
		time.Sleep(ttft)
		timer.Token()
		if nth > 0 && i%nth == 0 {
			timer.Fail(errors.New("no"))
		}
		timer.End()
		time.Sleep(time.Second - ttft)
	}
}

// deployed records 40 good seconds and then 20 in which TTFT has doubled and a quarter
// of the requests fail. The fake clock starts at midnight UTC.
func deployed(t *testing.T, end func(dir string, p *scope.Profile)) (dir string) {
	dir = t.TempDir()
	synctest.Test(t, func(*testing.T) {
		p := scope.Start(dir, scope.WithGPUs("none"), scope.WithRates(1, 0.1))
		defer p.Stop()
		serve(p, 40, 100*time.Millisecond, 0)
		serve(p, 20, 200*time.Millisecond, 4)
		end(dir, p)
	})
	return dir
}

func row(c *Comparison, figure string) *Row {
	i := slices.IndexFunc(c.Rows, func(r Row) bool { return r.Figure == figure })
	if i < 0 {
		return nil
	}
	return &c.Rows[i]
}

func around(dir, at string, length time.Duration) *Comparison {
	before, after, err := Around(dir, testenv.Must(replay.ParseMoment(at)), length)
	testenv.Check(err)
	return Compare(before, after)
}

func between(dir, base, next string) *Comparison {
	return Compare(testenv.Must(Read(dir, testenv.Must(ParseRange(base)))), testenv.Must(Read(dir, testenv.Must(ParseRange(next)))))
}

func TestBeforeAndAfterADeploy(t *testing.T) {
	dir := deployed(t, func(string, *scope.Profile) {})
	for name, c := range map[string]*Comparison{
		"an offset":     around(dir, "40s", 0),
		"a time of day": around(dir, "00:00:40Z", 8*time.Second),
		"a date":        around(dir, "2000-01-01T00:00:40Z", time.Hour),
		"two ranges":    between(dir, "..30s", "44s..52s"),
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Near(t, "the change in TTFT", row(c, "ttft_p99_ms").Change, 1, 1e-9)
			testenv.Near(t, "errors before", &row(c, "errors").Base.Median, 0, 0)
			testenv.Near(t, "errors after", &row(c, "errors").New.Median, 0.25, 0)
			testenv.Absent(t, "a figure that grows with the stretch", row(c, "wall_s"))
			testenv.Check(c.Gate(testenv.Must(gate.Parse("ttft_p99=10%,errors=1%"))))
			if notes := strings.Join(c.Notes, "; "); len(c.Regressions) != 2 || strings.Contains(notes, "more than once") || strings.Contains(notes, "share some") {
				t.Error(c.Summary())
			}
		})
	}
	if c := around(dir, "20s", 10*time.Second); c.Gate(testenv.Must(gate.Parse("ttft_p99=0%"))) != nil || c.Regressions != nil {
		t.Errorf("nothing changed at 20 s:\n%v", c.Summary())
	}
	testenv.Mentions(t, between(dir, "..30s", "20s..").Notes, "share some of their time")

	for _, at := range []time.Duration{0, time.Hour} {
		if _, _, err := Around(dir, replay.Offset(at), 0); !errors.Is(err, replay.ErrEmptyRange) {
			t.Errorf("at %v: %v", at, err)
		}
	}
}

func TestStretchesOfAServerThatStillRuns(t *testing.T) {
	deployed(t, func(dir string, _ *scope.Profile) {
		time.Sleep(2 * time.Second) // for the last requests to reach the disk
		synctest.Wait()
		c := around(dir, "40s", 0)
		testenv.Near(t, "errors after", &row(c, "errors").New.Median, 0.25, 0)
		if c.New.Failed != 0 {
			t.Error(c.Summary())
		}
	})
}

func TestALiveServerByItsURL(t *testing.T) {
	p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
	defer p.Stop()
	server := httptest.NewServer(scopehttp.Debug(p))
	defer server.Close()

	withPassword := strings.Replace(server.URL, "//", "//ann:hunter2@", 1)
	side := testenv.Must(Read(withPassword, replay.Range{}))
	if strings.Contains(side.Path, "hunter2") || side.Runs != 1 || side.Failed != 0 {
		t.Errorf("got %+v", side)
	}
}

func TestACrashAfterTheDeployFailsTheGate(t *testing.T) {
	dir := deployed(t, func(_ string, p *scope.Profile) { p.Fail(errors.New("out of memory")) })
	c := around(dir, "40s", 0)
	testenv.Check(c.Gate(testenv.Must(gate.Parse("1000%"))))
	testenv.Mentions(t, c.Regressions, "did not end well")
	testenv.Mentions(t, c.Notes, "out of memory")
}

func TestBadRanges(t *testing.T) {
	for _, s := range []string{"14:00", "14:00-14:10", "90..120", "1s..2s..3s", "noon.."} {
		if _, err := ParseRange(s); err == nil {
			t.Errorf("%q was accepted", s)
		}
	}
}
