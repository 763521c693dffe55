package loadgen

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	// probeTimeout bounds a request that only asks the server about itself.
	probeTimeout = 5 * time.Second
	// maxRefusal is how many bytes are kept of what a server says with an error status.
	maxRefusal = 300
)

// A Refusal is a status other than 200. What the server said may quote a
// prompt, so it is not in the message, which is stored.
type Refusal struct {
	Status int
	Said   string
}

func (r *Refusal) Error() string { return fmt.Sprint("HTTP ", r.Status) }

// do sends one request. It returns a *Refusal for any status but 200.
func (l *Load) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, l.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	// llama-server closes a connection after a stream, without saying so. This header
	// lets net/http try a new one if a kept one fails before any reply. It is not sent.
	req.Header["Idempotency-Key"] = nil
	if key := os.Getenv(l.KeyVariable); key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	resp, err := l.client.Do(req)
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // The status is enough.
	return nil, &Refusal{Status: resp.StatusCode, Said: strings.TrimSpace(string(said))}
}

// Ready returns nil if path answers with 200.
func (l *Load) Ready(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	resp, err := l.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// FindModel takes the server's first model, unless one was named.
func (l *Load) FindModel(ctx context.Context) {
	if l.Model != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	resp, err := l.do(ctx, http.MethodGet, "/v1/models", nil)
	if err != nil {
		return // Many servers take any name.
	}
	defer resp.Body.Close()
	var list struct{ Data []struct{ ID string } }
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&list)
	if err == nil && len(list.Data) > 0 {
		l.Model = list.Data[0].ID
	}
}
