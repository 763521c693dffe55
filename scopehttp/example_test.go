package scopehttp_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

func threeTokens(w http.ResponseWriter, _ *http.Request) {
	for _, word := range []string{"one", "two", "three"} {
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", word)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// callOnce profiles one request, and prints the tokens that were counted.
func callOnce(client *http.Client, handler http.Handler) {
	dir, _ := os.MkdirTemp("", "scope")
	defer func() { _ = os.RemoveAll(dir) }()
	p := scope.Start(dir)
	defer p.Stop()

	server := httptest.NewServer(handler)
	resp, err := client.Post(server.URL+"/v1/chat/completions", "application/json", nil)
	if err != nil {
		log.Print(err)
		return
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	server.Close()
	fmt.Println(p.Report().Throughput.OutputTokens)
}

func ExampleHandler() {
	callOnce(http.DefaultClient, scopehttp.Handler(http.HandlerFunc(threeTokens)))
	// Output: 3
}

func ExampleTransport() {
	callOnce(&http.Client{Transport: scopehttp.Transport(nil)}, http.HandlerFunc(threeTokens))
	// Output: 3
}
