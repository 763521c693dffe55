package main

import (
	"strings"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/fakemodel"
	"github.com/scope/scope/internal/testenv"
	"github.com/scope/scope/internal/testenv/engine"
)

func TestAgainstLlamaServer(t *testing.T) {
	server := engine.LlamaServer(t, engine.Model(t, fakemodel.Small))
	p := scope.Start(t.TempDir())
	defer p.Stop()
	var reply strings.Builder
	testenv.Check(ask(t.Context(), server.URL+"/v1", "m", "a b", &reply))
	if g := p.Report().Throughput; g.Requests.OK != 1 || g.OutputTokens != 64 || g.TokenSource != "engine" || reply.Len() < 64 {
		t.Errorf("got %+v for %q", g, &reply)
	}
}
