// Traffic sends a minute of requests to the example server, with an incident in
// the middle, to have something to look into. docs/incidents.md follows it.
//
// Two tenants ask short questions throughout, and give up after two seconds.
// From the 20th second to the 40th, a third sends long documents as fast as the
// server takes them.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type request struct {
	User      string    `json:"user"`
	Messages  []message `json:"messages"`
	MaxTokens int       `json:"max_tokens"`
}

var url = flag.String("url", "http://127.0.0.1:8080/v1/chat/completions", "the server's `URL`")

func main() {
	flag.Parse()
	var tenants sync.WaitGroup
	tenants.Go(func() { askQuestions("acme") })
	tenants.Go(func() {
		time.Sleep(time.Second)
		askQuestions("zeta")
	})
	time.Sleep(20 * time.Second)
	for worker := range 6 {
		tenants.Go(func() { sendDocuments(worker) })
	}
	tenants.Wait()
}

// askQuestions sends a request every two seconds, for a minute.
func askQuestions(tenant string) {
	const pace = 2 * time.Second
	for i := range 30 {
		ctx, cancel := context.WithTimeout(context.Background(), pace)
		send(ctx, fmt.Sprintf("%s-%d", tenant, i), tenant, "Why is the sky blue?")
		<-ctx.Done()
		cancel()
	}
}

// sendDocuments sends one long prompt after another, for 20 seconds.
func sendDocuments(worker int) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	document := strings.Repeat("The keeper climbed the stairs and wrote down the weather. ", 20)
	for i := 0; ctx.Err() == nil; i++ {
		send(ctx, fmt.Sprintf("bulk-%d-%d", worker, i), "bulk", document)
	}
}

// send reads one reply to its end, or until ctx ends.
func send(ctx context.Context, id, tenant, prompt string) {
	body, err := json.Marshal(request{User: tenant, Messages: []message{{"user", prompt}}, MaxTokens: 12})
	if err != nil {
		log.Fatal(err)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, *url, bytes.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	r.Header.Set("X-Request-Id", id)

	response, err := http.DefaultClient.Do(r)
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close() // Everything has been read.
	}
	switch {
	case ctx.Err() != nil && err != nil:
		log.Printf("%s gave up", id)
	case err != nil:
		log.Fatal(err)
	}
}
