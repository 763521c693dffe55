package phase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestHowARequestEnds(t *testing.T) {
	left, leave := context.WithCancel(context.Background())
	leave()
	grpc := func(code string) error { return fmt.Errorf("send: rpc error: code = %s desc = no", code) }
	for name, c := range map[string]struct {
		err           error
		facts         reply.Facts
		ctx           context.Context
		outcome, kind string
	}{
		"an error":                 {err: errors.New("no"), outcome: "failed", kind: "error"},
		"a nil pointer":            {err: (*os.PathError)(nil), outcome: "failed", kind: "error"},
		"cancelled":                {err: fmt.Errorf("read: %w", context.Canceled), outcome: "cancelled"},
		"cancelled, with a 502":    {err: context.Canceled, facts: reply.Facts{Status: 502}, outcome: "cancelled"},
		"a deadline":               {err: context.DeadlineExceeded, outcome: "failed", kind: "timeout"},
		"a socket's deadline":      {err: &net.OpError{Err: os.ErrDeadlineExceeded}, outcome: "failed", kind: "timeout"},
		"refused":                  {err: &net.OpError{Err: syscall.ECONNREFUSED}, outcome: "failed", kind: "connection"},
		"cut short":                {err: io.ErrUnexpectedEOF, outcome: "failed", kind: "cut_short"},
		"a status":                 {err: io.ErrUnexpectedEOF, facts: reply.Facts{Status: 400, ErrorKind: "bad"}, outcome: "failed", kind: "400"},
		"an error event":           {err: io.ErrUnexpectedEOF, facts: reply.Facts{Status: 200, ErrorKind: "overloaded"}, outcome: "failed", kind: "overloaded"},
		"gRPC, cancelled":          {err: grpc("Canceled"), outcome: "cancelled"},
		"gRPC, a deadline":         {err: grpc("DeadlineExceeded"), outcome: "failed", kind: "timeout"},
		"gRPC, unavailable":        {err: grpc("Unavailable"), ctx: context.Background(), outcome: "failed", kind: "Unavailable"},
		"gRPC, to one who left":    {err: grpc("Unavailable"), ctx: left, outcome: "cancelled"},
		"an error, after one left": {err: errors.New("no"), ctx: left, outcome: "failed", kind: "error"},
	} {
		t.Run(name, func(t *testing.T) {
			run, listed := onRig(t, func(g *rig) {
				timer, reader := g.linked(reply.Link{}, InContext(c.ctx))
				reader.Report(c.facts)
				g.tokensAt(timer, 10, 20)
				timer.End(c.err)
			})
			r, got := listed[0], run.Throughput
			if r.Outcome != c.outcome || r.ErrorKind != c.kind || (r.Error == "") != (c.kind == "") || got.FirstError != r.Error {
				t.Errorf("got %+v", r)
			}
			if got.Errors[c.kind] != got.Requests.Failed || got.Requests.Failed+got.Requests.Cancelled != 1 || got.OutputTokens != 2 {
				t.Errorf("got %+v", got)
			}
			if got.TTFTMS != nil || got.ITLMS != nil || got.LatencyMS != nil {
				t.Errorf("it is in the latencies: %+v", got)
			}
		})
	}
}

func TestThoseWhoGaveUpAreCounted(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		silent, late, midway, broken := g.NewTimer(), g.NewTimer(), g.NewTimer(), g.NewTimer()
		g.tokensAt(midway, 5)
		g.at(1000)
		silent.End(context.Canceled)
		g.at(2000)
		late.End(context.DeadlineExceeded)
		g.at(6000)
		midway.End(context.Canceled)
		broken.End(errors.New("no"))
	})
	got := run.Throughput
	if d := got.AbandonedMS; d.Count != 3 || d.Mean != 3000 || got.Unanswered != 2 {
		t.Errorf("got %+v, with %d unanswered", d, got.Unanswered)
	}
	testenv.Near(t, "the wait for no token", got.UnansweredWaitMS, 1500, 1e-9)
}

func TestWarmupLeavesOutItsTimeWithItsTokens(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		warmup := g.NewTimer(Warmup())
		warmup.SetLabel("a")
		g.tokensAt(warmup, evenly(30, 100, 100)...)
		measured := g.NewTimer()
		measured.SetLabel("a")
		g.at(3500)
		warmup.End(errors.New("a warm-up may fail"))
		g.tokensAt(measured, evenly(50, 3510, 10)...)
		measured.Usage(7, 0)
		measured.End(nil)
	})
	got := run.Throughput
	testenv.Near(t, "the requests' rate", got.OutputTokensPerS, 50, 1e-9)
	testenv.Near(t, "the label's rate", run.Labels["a"].OutputTokensPerS, 50, 1e-9)
	testenv.Near(t, "the total's rate", run.Total.TokensPerS, 50, 1e-9)
	testenv.Near(t, "the warm-up's time", got.WarmupS, 3, 1e-9)
	testenv.Near(t, "the warm-up's tokens", got.WarmupTokens, 30, 0)
	testenv.Near(t, "the first TTFT", got.FirstTTFTMS, 510, 0)
	testenv.Near(t, "the first prompt", got.FirstPromptTokens, 7, 0)
	if got.Requests != (profile.Requests{OK: 1, Warmup: 1}) || got.Errors != nil || listed[0].Outcome != "warmup" || len(run.Slowest) != 1 {
		t.Errorf("got %+v, with the records %+v", got, listed)
	}
}

func TestFirstTTFTIsThatOfTheFirstToBegin(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		first, second := g.NewTimer(), g.NewTimer()
		g.tokensAt(second, 10)
		second.End(nil)
		g.tokensAt(first, 400)
		first.End(nil)
		third := g.NewTimer()
		g.tokensAt(third, 420)
		third.End(nil)
	})
	testenv.Near(t, "the first TTFT", run.Throughput.FirstTTFTMS, 400, 0)
}

func TestGoodputJudgesBothLimits(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		g.SetLimits(100*time.Millisecond, 20*time.Millisecond)
		for i, c := range []struct{ first, gap float64 }{{100, 20}, {101, 20}, {100, 21}} {
			start := float64(i) * 1000
			g.at(start)
			timer := g.NewTimer()
			timer.SetAttr("model", "m")
			g.tokensAt(timer, evenly(3, start+c.first, c.gap)...)
			timer.End(nil)
		}
		for _, took := range []time.Duration{100, 101} {
			whole := g.NewTimer()
			whole.SetAttr("model", "m")
			time.Sleep(took * time.Millisecond)
			whole.Usage(1, 5)
			whole.End(nil)
		}
		// Only a client that left after the limit had passed counts against the server.
		for _, waited := range []time.Duration{100, 101, 500, 900} {
			left := g.NewTimer()
			left.SetAttr("model", "m")
			time.Sleep(waited * time.Millisecond)
			left.End(context.Canceled)
		}
	})
	for _, got := range []*profile.Goodput{run.Throughput.Goodput, run.Attrs["model"]["m"].Goodput} {
		if got.Requests != 2 || got.Share != 0.25 || *got.TTFTLimitMS != 100 || *got.TPOTLimitMS != 20 {
			t.Errorf("got %+v", got)
		}
	}
}
