package phase

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestForwardedRequestKeepsItsFacts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("markers carry their times only on Linux")
	}
	path := filepath.Join(t.TempDir(), "markers")
	testenv.Check(os.WriteFile(path, nil, 0o600))
	receiver := NewRecorder(nil)
	var got []profile.Request
	receiver.Observe(func(_ context.Context, _ time.Time, r profile.Request) { got = append(got, r) })

	sender := &rig{Recorder: testenv.Must(NewForwarder(path))}
	handler, _ := sender.linked(reply.Link{Tentative: true})
	timer, reader := sender.linked(reply.Link{}, Upstream(handler))
	timer.SetID("abc")
	timer.SetLabel("llama")
	timer.SetAttr("tenant", "acme")
	timer.Admit()
	timer.Reasoning(2)
	timer.Token()
	timer.Token()
	reader.Chunk(reply.Chunk{Choice: 1, Answer: 3})
	reader.Report(reply.Facts{Status: 200, Prompt: 9, HasCached: true})
	timer.End(context.DeadlineExceeded)
	handler.End(nil)

	sender.NewTimer().End(context.Canceled)
	sender.NewTimer(Warmup()).End(nil)
	_, discarded := sender.linked(reply.Link{})
	discarded.Discard()
	// A sender may put a flush off when they come close together.
	for deadline := time.Now().Add(10 * time.Second); !bytes.Contains(testenv.Must(os.ReadFile(path)), []byte("discard")); {
		if time.Now().After(deadline) {
			t.Fatal("the last event was never written")
		}
		runtime.Gosched()
	}

	remote := receiver.NewRemote()
	for line := range bytes.Lines(testenv.Must(os.ReadFile(path))) {
		testenv.Check(remote.Apply(line))
	}
	if len(got) != 3 || got[1].Outcome != profile.OutcomeCancelled || got[2].Outcome != profile.OutcomeWarmup {
		t.Fatalf("got %+v", got)
	}
	r := got[0]
	want := profile.Request{
		ID: "abc", Label: "llama", Attrs: profile.Attrs{}.With("tenant", "acme"), Status: 200,
		Outcome: profile.OutcomeFailed, ErrorKind: "timeout", Error: "context deadline exceeded",
		PromptTokens: 9, HasCached: true, HasQueue: true, OutputTokens: 7, ReasoningTokens: 2, Chunks: 3,
		// The times are the real clock's.
		StartedAt: r.StartedAt, Start: r.Start, First: r.First, Last: r.Last, End: r.End, Queue: r.Queue, TPOT: r.TPOT, WorstGap: r.WorstGap,
	}
	if r != want {
		t.Errorf("got  %+v\nwant %+v", r, want)
	}
}
