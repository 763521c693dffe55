package sdks

import (
	"errors"
	"io"
	"testing"

	language "cloud.google.com/go/ai/generativelanguage/apiv1beta"
	"cloud.google.com/go/ai/generativelanguage/apiv1beta/generativelanguagepb"
	"google.golang.org/api/option"
	"google.golang.org/genai"

	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
)

// Each client is given its HTTP client and endpoint, so it looks for no credentials.

func TestGeminiAsServerSentEvents(t *testing.T) {
	m := startMock(t, fakestream.GeminiSSE.Handler(sample(fakestream.Running, 50)))
	client := testenv.Must(genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend:     genai.BackendGeminiAPI,
		APIKey:      "fake",
		HTTPClient:  m.client,
		HTTPOptions: genai.HTTPOptions{BaseURL: m.url},
	}))
	var got reading
	for event, err := range client.Models.GenerateContentStream(t.Context(), "gemini", genai.Text("hi"), nil) {
		testenv.Check(err)
		u := event.UsageMetadata
		got = reading{
			text:      got.text + event.Text(),
			prompt:    int64(u.PromptTokenCount),
			cached:    int64(u.CachedContentTokenCount),
			output:    int64(u.CandidatesTokenCount + u.ThoughtsTokenCount),
			reasoning: int64(u.ThoughtsTokenCount),
		}
	}
	r := m.check(t, got, 50)
	equal(t, "model", r.Attrs.Get("model"), fakestream.Model)
	equal(t, "ID", r.ID, fakestream.ID)
}

// Google's generated REST clients ask for the stream as one JSON array.
func TestGeminiAsAnArray(t *testing.T) {
	m := startMock(t, fakestream.GeminiArray.Handler(sample(fakestream.Final, 50)))
	client := testenv.Must(language.NewGenerativeRESTClient(t.Context(),
		option.WithEndpoint(m.url), option.WithHTTPClient(m.client), option.WithoutAuthentication()))
	defer client.Close()
	stream := testenv.Must(client.StreamGenerateContent(t.Context(), &generativelanguagepb.GenerateContentRequest{Model: "models/gemini"}))
	var got reading
	for {
		event, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		testenv.Check(err)
		u := event.GetUsageMetadata()
		got = reading{
			text:      got.text + event.GetCandidates()[0].GetContent().GetParts()[0].GetText(),
			prompt:    int64(u.GetPromptTokenCount()),
			cached:    int64(u.GetCachedContentTokenCount()),
			output:    int64(u.GetCandidatesTokenCount() + u.GetThoughtsTokenCount()),
			reasoning: int64(u.GetThoughtsTokenCount()),
		}
	}
	m.check(t, got, 50)
}
