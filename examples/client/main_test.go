package main

import (
	"strings"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/engine"
	"github.com/scope/scope/internal/testkit/fakemodel"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestAgainstLlamaServer(t *testing.T) {
	server := engine.LlamaServer(t, engine.Model(t, fakemodel.Small))
	p := scope.Start(t.TempDir())
	defer p.Stop()
	var reply strings.Builder
	testenv.Check(ask(t.Context(), server.URL+"/v1", "m", "a b", &reply))
	g := p.Report().Throughput
	if g.Requests.OK != 1 || g.OutputTokens != 64 || g.TokenSource != "engine" || reply.Len() < 64 {
		t.Errorf("got %+v for %q", g, &reply)
	}
}
