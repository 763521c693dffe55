package scopehttp_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

// threeTokens stands in for an engine.
func threeTokens(w http.ResponseWriter, _ *http.Request) {
	for _, word := range []string{"one", "two", "three"} {
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", word)
		w.(http.Flusher).Flush()
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// startProfile starts a profile in a temporary directory, which stop removes.
func startProfile() (p *scope.Profile, stop func()) {
	dir, err := os.MkdirTemp("", "scope")
	if err != nil {
		log.Fatal(err)
	}
	p = scope.Start(dir)
	return p, func() {
		p.Stop()
		_ = os.RemoveAll(dir)
	}
}

// chatOnce serves handler on loopback, and reads one reply from it.
func chatOnce(ctx context.Context, client *http.Client, handler http.Handler) {
	server := httptest.NewServer(handler)
	defer server.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/chat/completions", nil)
	if err != nil {
		log.Print(err)
		return
	}
	resp, err := client.Do(req)
	if err != nil {
		log.Print(err)
		return
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
}

func ExampleHandler() {
	p, stop := startProfile()
	defer stop()

	handler := scopehttp.Handler(http.HandlerFunc(threeTokens))
	chatOnce(context.Background(), http.DefaultClient, handler)

	fmt.Println(p.Report().Throughput.OutputTokens)
	// Output: 3
}

func ExampleTransport() {
	p, stop := startProfile()
	defer stop()

	client := &http.Client{Transport: scopehttp.Transport(nil)}
	chatOnce(context.Background(), client, http.HandlerFunc(threeTokens))

	fmt.Println(p.Report().Throughput.OutputTokens)
	// Output: 3
}

// A gateway times one turn of a conversation, and calls an engine for it.
func ExampleNewContext() {
	p, stop := startProfile()
	defer stop()

	turn := scope.NewTokenTimer()
	ctx := scopehttp.NewContext(context.Background(), turn)
	client := &http.Client{Transport: scopehttp.Transport(nil)}
	chatOnce(ctx, client, http.HandlerFunc(threeTokens))
	turn.Add(3) // as the gateway sends them on
	turn.End()

	run := p.Report()
	fmt.Println(run.Throughput.OutputTokens, "tokens, from", run.Upstream.Requests.OK, "upstream call")
	// Output: 3 tokens, from 1 upstream call
}

func ExampleWithProfile() {
	mine, stopMine := startProfile()
	defer stopMine()
	_, stopNewer := startProfile() // This is now the current profile.
	defer stopNewer()

	handler := scopehttp.Handler(http.HandlerFunc(threeTokens), scopehttp.WithProfile(mine))
	chatOnce(context.Background(), http.DefaultClient, handler)

	fmt.Println(mine.Report().Throughput.OutputTokens)
	// Output: 3
}
