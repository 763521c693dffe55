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
	"github.com/scope/scope/scopehttp"
)

// The generated model never stops early, so every reply is as long as asked for.
func TestRealEngines(t *testing.T) {
	testenv.Slow(t)
	const (
		messages = `"model":"m","messages":[{"role":"user","content":"a b"}],"max_tokens":40,`
		prompt   = `"model":"m","prompt":"a b","max_tokens":40,"n_predict":40,`
		options  = `"options":{"num_predict":40},`
	)
	requests := map[string]string{chat: messages, "/v1/completions": prompt, "/v1/messages": messages, "/v1/responses": `"model":"m","input":"a b","max_output_tokens":40,`}
	model := engine.Model(t, fakemodel.Medium)
	client := &http.Client{Transport: scopehttp.Transport(nil)}
	check := func(t *testing.T, server engine.Server, own map[string]string) {
		maps.Copy(own, requests)
		for path, request := range own {
			for _, streamed := range []string{"true", "false"} {
				var body []byte
				g := measure(t, func(*scope.Profile) {
					resp := post(client, server.URL+path, `{`+request+`"stream":`+streamed+`}`)
					defer resp.Body.Close()
					body = testenv.Must(io.ReadAll(resp.Body))
				}).Throughput
				if g.Requests.OK != 1 || g.OutputTokens != 40 || (g.TTFTMS != nil) != (streamed == "true") {
					t.Fatalf("%s, streamed %s: %+v from\n%s", path, streamed, g, body)
				}
				if m := regexp.MustCompile(`"predicted_ms":([\d.]+)`).FindSubmatch(body); m != nil && g.TPOTMS != nil {
					decode, theirs := 39*g.TPOTMS.Mean, testenv.Must(strconv.ParseFloat(string(m[1]), 64))
					t.Logf("%s: decode took %.1f ms against %.1f", path, decode, theirs)
					testenv.Near(t, path+"'s decode time", &decode, theirs, 0.02*theirs)
				}
			}
		}
	}
	t.Run("llama-server", func(t *testing.T) {
		check(t, engine.LlamaServer(t, model), map[string]string{"/completion": prompt})
	})
	t.Run("ollama", func(t *testing.T) {
		check(t, engine.Ollama(t, engine.Model(t, fakemodel.Small)), map[string]string{"/api/chat": messages + options, "/api/generate": prompt + options})
	})
}
