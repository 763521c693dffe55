package procprofile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/scope/scope/internal/format/enginemetrics"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	scrapeEvery   = 500 * time.Millisecond
	scrapeTimeout = 5 * time.Second
	maxRedirects  = 5
)

// A metricsPage is where an engine publishes its Prometheus metrics.
type metricsPage struct {
	address string
	key     string // sent as a bearer token, unless it is empty
	client  *http.Client
}

// newMetricsPage checks the address, and reads the API key from the environment
// variable of that name, if one is given.
func newMetricsPage(address, keyVariable string) (*metricsPage, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, fmt.Errorf("--metrics %q: want a URL such as http://127.0.0.1:8000/metrics", mask.Text(address))
	}
	// A key that was read from a file often ends in a newline.
	key := strings.TrimSpace(os.Getenv(keyVariable))
	if keyVariable != "" && key == "" {
		// The name is not repeated, in case it is the key itself.
		return nil, errors.New("--metrics-key-env takes the name of an environment variable that is set, such as LLAMA_API_KEY")
	}
	client := &http.Client{Timeout: scrapeTimeout, CheckRedirect: keepKeyAtHome}
	return &metricsPage{address: address, key: key, client: client}, nil
}

// keepKeyAtHome follows a redirect to another server without the credentials.
// By itself, net/http would send them on to another port, and to a subdomain.
func keepKeyAtHome(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer") // It would repeat a key that is in the query.
	if home := earlier[0].URL; next.URL.Scheme != home.Scheme || next.URL.Host != home.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// read fetches the page once.
func (p *metricsPage) read(ctx context.Context) (profile.Values, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.address, nil)
	if err != nil {
		return nil, err
	}
	if p.key != "" {
		request.Header.Set("Authorization", "Bearer "+p.key)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &refusal{status: response.StatusCode, advice: p.advice(response)}
	}
	return enginemetrics.Read(response.Body)
}

// A refusal is an answer other than the page.
type refusal struct {
	status int
	advice string
}

func (r *refusal) Error() string { return fmt.Sprint("HTTP ", r.status, r.advice) }

// advice says what to do about a response's status, as the end of a sentence.
func (p *metricsPage) advice(response *http.Response) string {
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		if p.key == "" {
			return "; name the variable that holds the API key with --metrics-key-env"
		}
		if response.Request.Header.Get("Authorization") == "" {
			return "; the page redirects to another server, to which scope does not send the key"
		}
		return "; the server refused the key"
	case http.StatusNotFound, http.StatusNotImplemented:
		return "; check the path, and that llama-server has --metrics, or SGLang --enable-metrics"
	}
	return ""
}

// scrape records the page's gauges twice a second, until stop is called.
func (p *metricsPage) scrape(s *session.Session) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := guard.Go("reading the engine's metrics", s.Note, func() {
		var tally scrapeTally
		for ctx.Err() == nil {
			from := time.Now()
			values, err := p.read(ctx)
			if err == nil {
				s.Recorder.Sample(series.GaugeSource, from, values)
			} else if ctx.Err() != nil {
				break
			}
			tally.add(err)
			guard.Wait(scrapeEvery, ctx.Done())
		}
		if note := tally.note(); note != "" {
			s.Note(note)
		}
	})
	return func() {
		cancel()
		<-done
		p.client.CloseIdleConnections()
	}
}

// A scrapeTally decides which failed readings deserve a note. A server does not
// answer while it starts, nor for a moment as it stops, and those do not.
type scrapeTally struct {
	succeeded int
	missed    int // failures that a later success showed to be a gap
	failing   int // failures since the last success
	why       error
}

func (t *scrapeTally) add(err error) {
	if err == nil {
		if t.succeeded > 0 {
			t.missed += t.failing
		}
		t.succeeded++
		t.failing = 0
		return
	}
	t.failing++
	// What a server answered says more than the refused connection after its exit.
	var answer *refusal
	if errors.As(err, &answer) || !errors.As(t.why, &answer) || t.failing == 1 {
		t.why = err
	}
}

func (t *scrapeTally) note() string {
	const whileStopping = 10 // That many readings take five seconds.
	missed := t.missed
	if t.failing > whileStopping {
		missed += t.failing
	}
	switch {
	case t.succeeded == 0 && t.why == nil:
		return "the engine's metrics were not read: the run ended before the page answered"
	case t.succeeded == 0:
		return "the engine's metrics were not read: " + mask.Error(t.why)
	case missed > 0:
		return fmt.Sprintf("%s of the engine's metrics failed, so its gauges have gaps: %s", text.Count(missed, "reading"), mask.Error(t.why))
	}
	return ""
}
