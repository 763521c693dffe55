package sdks

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
)

// A model's ID can be an ARN, with colons and a slash.
const modelID = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-lite-v1:0"

// bedrock returns a client with made-up credentials, which loads no configuration.
func bedrock(m *mock) *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{
		Region:       "us-east-1",
		BaseEndpoint: aws.String(m.url),
		HTTPClient:   m.client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
	})
}

func converse(t *testing.T, m *mock) (reading, error) {
	input := &bedrockruntime.ConverseStreamInput{ModelId: aws.String(modelID)}
	stream := testenv.Must(bedrock(m).ConverseStream(t.Context(), input)).GetStream()
	defer stream.Close()
	var got reading
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			got.text += event.Value.Delta.(*types.ContentBlockDeltaMemberText).Value
		case *types.ConverseStreamOutputMemberMetadata:
			u := event.Value.Usage
			got.cached = int64(*u.CacheReadInputTokens)
			got.prompt = int64(*u.InputTokens) + got.cached
			got.output = int64(*u.OutputTokens)
		}
	}
	return got, stream.Err()
}

func TestBedrockConverse(t *testing.T) {
	m := startMock(t, fakestream.BedrockConverse.Handler(sample(fakestream.NoDetails, 0)))
	r := m.check(t, testenv.Must(converse(t, m)), 0)
	equal(t, "model", r.Attrs.Get("model"), modelID)
}

func TestBedrockException(t *testing.T) {
	m := startMock(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", fakestream.BedrockConverse.ContentType)
		_, _ = io.WriteString(w, fakestream.EventFrame("messageStart", `{"role":"assistant"}`))
		_, _ = io.WriteString(w, fakestream.ExceptionFrame("throttlingException", `{"message":"slow down"}`))
	}))
	_, err := converse(t, m)
	equal(t, "the SDK is throttled", errors.As(err, new(*types.ThrottlingException)), true)
	equal(t, "kind", m.next(t).ErrorKind, "throttlingException")
}

func TestBedrockInvokeModel(t *testing.T) {
	m := startMock(t, fakestream.BedrockAnthropic.Handler(sample(fakestream.NoDetails, 0)))
	input := &bedrockruntime.InvokeModelWithResponseStreamInput{ModelId: aws.String(modelID), Body: []byte("{}")}
	stream := testenv.Must(bedrock(m).InvokeModelWithResponseStream(t.Context(), input)).GetStream()
	defer stream.Close()
	var message anthropic.Message
	for chunk := range stream.Events() {
		var event anthropic.MessageStreamEventUnion
		testenv.Check(json.Unmarshal(chunk.(*types.ResponseStreamMemberChunk).Value.Bytes, &event))
		testenv.Check(message.Accumulate(event))
	}
	testenv.Check(stream.Err())
	m.check(t, readingOf(&message), 0)
}
