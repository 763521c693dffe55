package phase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestProgramsNamesWinOverTheReaders(t *testing.T) {
	_, listed := onRig(t, func(g *rig) {
		timer, reader := g.linked(reply.Link{})
		timer.SetID("mine")
		timer.SetAttr("model", "mine")
		timer.SetAttr("gone", "soon")
		timer.SetAttr("gone", "")
		timer.SetAttr("", "no key")
		reader.DefaultAttr("model", "theirs")
		reader.DefaultAttr("backend", "a")
		reader.Report(reply.Facts{ID: "theirs"})
		reader.Chunk(reply.Chunk{Answer: 1})
		before := reader.CountedByProgram()
		timer.Token()
		if before || !reader.CountedByProgram() {
			t.Error("the reader's tokens were not told from the program's")
		}
		timer.End(nil)
	})
	if r := listed[0]; r.ID != "mine" || r.Attrs.String() != "backend=a model=mine" {
		t.Errorf("got %q with %v", r.ID, r.Attrs)
	}
}

func TestNamesAreMaskedAndBounded(t *testing.T) {
	const secret = "sk-abcdefghijklmnopqrstuvwx"
	run, listed := onRig(t, func(g *rig) {
		// The second request finds whatever the first left in the memo.
		for range 2 {
			timer := g.NewTimer()
			timer.SetID(secret)
			timer.SetLabel(secret)
			timer.SetAttr("api_key", "hunter2")
			timer.SetAttr("system_prompt", "you are hunter2")
			timer.SetAttr("n_prompt", "512")
			timer.SetAttr("backend", "http://me:hunter2@host")
			timer.SetAttr(strings.Repeat("k", 1000), strings.Repeat("v", 1<<20))
			timer.SetAttr("bytes", "a\xffb")
			for i := range 30 {
				timer.SetAttr(fmt.Sprint("more", i), "x")
			}
			timer.End(nil)
		}
	})
	for _, r := range listed {
		if all := fmt.Sprint(r.ID, r.Label, r.Attrs); strings.Contains(all, secret) || strings.Contains(all, "hunter2") {
			t.Errorf("a secret was kept: %s", all)
		}
		if got := r.Attrs.Get("n_prompt"); got != "512" {
			t.Errorf("a prompt's length became %q", got)
		}
		long := r.Attrs.Get(strings.Repeat("k", maxAttrKey) + "…")
		if long != strings.Repeat("v", maxAttrValue)+"…" || r.Attrs.Len() != maxAttrs || r.Attrs.Get("bytes") != "a\uFFFDb" {
			t.Errorf("got %v", r.Attrs)
		}
	}
	if len(run.Attrs) != 8 {
		t.Errorf("%d keys have figures, want 8", len(run.Attrs))
	}
	testenv.Mentions(t, run.Notes, "a request can have 16 attributes")
	testenv.Mentions(t, run.Notes, "the first 8 keys")
}
