package scopehttp_test

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

// These are members of a request for 40 tokens. The generated model never stops
// early, so every reply is as long as asked for.
const (
	askedTokens   = 40
	withMessages  = `"model":"m","messages":[{"role":"user","content":"a b"}],"max_tokens":40,`
	withPrompt    = `"model":"m","prompt":"a b","max_tokens":40,"n_predict":40,`
	withInput     = `"model":"m","input":"a b","max_output_tokens":40,`
	ollamaOptions = `"options":{"num_predict":40},`
)

func TestRealEngines(t *testing.T) {
	testenv.Slow(t)
	t.Run("llama-server", func(t *testing.T) {
		server := engine.LlamaServer(t, engine.Model(t, fakemodel.Medium))
		checkRoutes(t, server, map[string]string{"/completion": withPrompt})

		for _, usage := range []string{"", `"stream_options":{"include_usage":true},`} {
			r, _ := ask(t, server.URL+chat, `{`+withMessages+usage+`"n":2,"stream":true}`)
			equal(t, "the output of two choices", r.OutputTokens, 2*askedTokens)
			equal(t, "they have a TPOT", r.TPOT > 0, true)
		}
	})
	t.Run("ollama", func(t *testing.T) {
		server := engine.Ollama(t, engine.Model(t, fakemodel.Small))
		checkRoutes(t, server, map[string]string{
			"/api/chat":     withMessages + ollamaOptions,
			"/api/generate": withPrompt + ollamaOptions,
		})
	})
}

// ask sends one request through Transport, and returns its record and the reply.
func ask(t *testing.T, url, request string) (profile.Request, []byte) {
	var body []byte
	m := measure(t, func(*scope.Profile) {
		resp := post(&http.Client{Transport: scopehttp.Transport(nil)}, url, request)
		defer resp.Body.Close()
		body = testenv.Must(io.ReadAll(resp.Body))
	})
	return m.only(t), body
}

// checkRoutes asks on the routes that both engines serve, and on the engine's own.
func checkRoutes(t *testing.T, server engine.Server, own map[string]string) {
	requests := map[string]string{
		chat:              withMessages,
		"/v1/completions": withPrompt,
		"/v1/messages":    withMessages,
		"/v1/responses":   withInput,
	}
	maps.Copy(requests, own)
	for path, request := range requests {
		for _, streamed := range []bool{true, false} {
			r, body := ask(t, server.URL+path, `{`+request+`"stream":`+strconv.FormatBool(streamed)+`}`)
			_, hasTTFT := r.TTFT()
			if r.Outcome != profile.OutcomeOK || r.OutputTokens != askedTokens || hasTTFT != streamed {
				t.Fatalf("%s, streamed %t: %+v from\n%s", path, streamed, r, body)
			}
			if streamed {
				checkDecodeTime(t, path, r, body)
			}
		}
	}
}

var (
	llamaDecodeMillis = regexp.MustCompile(`"predicted_ms":([\d.]+)`)
	ollamaDecodeNanos = regexp.MustCompile(`"eval_duration":(\d+)`)
)

// checkDecodeTime compares our decode time with the engine's, if it gave one.
func checkDecodeTime(t *testing.T, path string, r profile.Request, body []byte) {
	ours := float64((askedTokens-1)*r.TPOT) / 1e6
	if m := llamaDecodeMillis.FindSubmatch(body); m != nil {
		theirs := testenv.Must(strconv.ParseFloat(string(m[1]), 64))
		t.Logf("%s: decode took %.1f ms against %.1f", path, ours, theirs)
		testenv.Near(t, path+"'s decode time", &ours, theirs, 0.02*theirs)
	}
	if m := ollamaDecodeNanos.FindSubmatch(body); m != nil {
		// Ollama takes the time spent on sampling out of this, so it is only shown.
		t.Logf("%s: decode took %.1f ms against %.1f", path, ours, testenv.Must(strconv.ParseFloat(string(m[1]), 64))/1e6)
	}
}
