package scopehttp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// Each reply is from an engine that makes a token every 10 ms.
func TestShapesThatCouldSkewTheRate(t *testing.T) {
	// events gives n events of tokens words each, and then the last piece after a pause.
	events := func(n, tokens, pause int, last string) (script []at) {
		delta := event(`{"choices":[{"delta":{"content":"` + strings.Repeat(" the", tokens) + `"}}]}`)
		for i := range n {
			script = append(script, at{100 + 10*tokens*i, delta})
		}
		return append(script, at{script[n-1].ms + pause, last + done})
	}
	usage := func(output, reasoning int) string {
		return event(fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":%d,`+
			`"total_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}}}`, output, 5+output, reasoning))
	}
	repeated := event(`{"choices":[{"delta":{},"message":{"content":" the the the"},"finish_reason":"stop"}]}`)

	cases := map[string]struct {
		script []at
		output int64
	}{
		"the token that closes a short reply":      {events(2, 1, 10, usage(3, 0)), 3},
		"reasoning within the answer's text":       {events(100, 1, 0, usage(100, 70)), 100},
		"the same, in chunks of three tokens":      {events(30, 3, 0, usage(90, 55)), 90},
		"a last event that repeats the whole text": {events(3, 1, 300, repeated), 3},
	}
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		for name, c := range cases {
			r := measureOnFakeClock(t, func() { pass(postTo(chat), stream(timed(c.script...))) }).only(t)
			equal(t, name+": output", r.OutputTokens, c.output)
			equal(t, name+": TPOT", time.Duration(r.TPOT), ms(10))
		}
	})
}

func TestDeltasOfAnUnknownShapeLeaveANote(t *testing.T) {
	body := strings.Repeat(event(`{"choices":[{"delta":{"words":"a"}}]}`), 10) + done
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() { pass(postTo(chat), stream(strings.NewReader(body))) })
		equal(t, "requests", m.requests(), profile.Requests{Empty: 1})
		testenv.Mentions(t, m.Notes, "cannot read")
	})
}

func TestAnEmbeddingIsNotAnUnknownStream(t *testing.T) {
	const body = `{"model":"m","data":[],"usage":{"prompt_tokens":4}}`
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() { pass(postTo("/v1/embeddings"), jsonReply(http.StatusOK, body)) })
		equal(t, "a note", strings.Contains(fmt.Sprint(m.Notes), "looked like inference"), false)
	})
}

func TestAReplyOfOnlyItsClosingTokenIsEmpty(t *testing.T) {
	body := event(`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`) + done
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() { pass(postTo(chat), stream(strings.NewReader(body))) })
		equal(t, "requests", m.requests(), profile.Requests{Empty: 1})
		equal(t, "tokens", m.Throughput.OutputTokens, 1)
		equal(t, "a note", strings.Contains(fmt.Sprint(m.Notes), "showed none"), false)
	})
}
