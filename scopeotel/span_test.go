package scopeotel

import (
	"slices"
	"testing"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/scope/scope/profile"
)

func TestAnHTTPStatusIsTheErrorsType(t *testing.T) {
	var got facts
	got.addOutcome(&profile.Request{Outcome: profile.OutcomeFailed, Status: 429, ErrorKind: "429"})
	if !slices.Contains(got, semconv.ErrorTypeKey.String("429")) || !slices.Contains(got, semconv.HTTPResponseStatusCode(429)) {
		t.Errorf("got %v", got)
	}
}
