package sdks

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go"
	openaioption "github.com/openai/openai-go/option"
	"github.com/openai/openai-go/responses"

	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// These versions of openai-go and anthropic-sdk-go retry without closing the body
// of the attempt that failed. Keep them when updating the other modules.

// busyTwice answers 429 twice, and then as next does.
func busyTwice(next http.Handler) http.Handler {
	var attempts atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) > 2 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"error":{"type":"rate_limit_error"}}`)
	})
}

// checkRetried checks that two attempts failed, and that the third was read right.
func (m *mock) checkRetried(t *testing.T, sdk reading, hidden int64) {
	t.Helper()
	equal(t, "requests", m.profile.Report().Throughput.Requests, profile.Requests{OK: 1, Failed: 2})
	for range 2 {
		r := m.next(t)
		equal(t, "kind", r.ErrorKind, "429")
		equal(t, "model", r.Attrs.Get("model"), "asked")
	}
	m.check(t, sdk, hidden)
}

func openAI(m *mock) openai.Client {
	return openai.NewClient(openaioption.WithBaseURL(m.url+"/v1"), openaioption.WithAPIKey("fake"), openaioption.WithHTTPClient(m.client))
}

func TestOpenAIChatRetries(t *testing.T) {
	m := startMock(t, busyTwice(fakestream.Chat.Handler(sample(fakestream.Final, 50))))
	client := openAI(m)
	stream := client.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{Model: "asked"})
	defer stream.Close()
	var got reading
	for stream.Next() {
		chunk := stream.Current()
		for _, choice := range chunk.Choices {
			got.text += choice.Delta.Content
		}
		u := chunk.Usage
		got = reading{got.text, u.PromptTokens, u.PromptTokensDetails.CachedTokens, u.CompletionTokens, u.CompletionTokensDetails.ReasoningTokens}
	}
	testenv.Check(stream.Err())
	m.checkRetried(t, got, 50)
}

func TestOpenAIResponsesRetries(t *testing.T) {
	m := startMock(t, busyTwice(fakestream.Responses.Handler(sample(fakestream.Final, 50))))
	client := openAI(m)
	stream := client.Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "asked"})
	defer stream.Close()
	var got reading
	for stream.Next() {
		switch event := stream.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			got.text += event.Delta
		case responses.ResponseCompletedEvent:
			u := event.Response.Usage
			got = reading{got.text, u.InputTokens, u.InputTokensDetails.CachedTokens, u.OutputTokens, u.OutputTokensDetails.ReasoningTokens}
		}
	}
	testenv.Check(stream.Err())
	m.checkRetried(t, got, 50)
}

func TestAnthropicRetries(t *testing.T) {
	m := startMock(t, busyTwice(fakestream.Anthropic.Handler(sample(fakestream.NoDetails, 0))))
	client := anthropic.NewClient(anthropicoption.WithBaseURL(m.url), anthropicoption.WithAPIKey("fake"), anthropicoption.WithHTTPClient(m.client))
	stream := client.Messages.NewStreaming(t.Context(), anthropic.MessageNewParams{Model: "asked", MaxTokens: 9})
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		testenv.Check(message.Accumulate(stream.Current()))
	}
	testenv.Check(stream.Err())
	m.checkRetried(t, readingOf(&message), 0)
}

func readingOf(message *anthropic.Message) reading {
	u := message.Usage
	return reading{
		text:   message.Content[0].Text,
		prompt: u.InputTokens + u.CacheReadInputTokens,
		cached: u.CacheReadInputTokens,
		output: u.OutputTokens,
	}
}
