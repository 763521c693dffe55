package sweep

import (
	"os"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// The sample is never rewritten: a sweep that one release began must resume in every later one.
func TestFrozenResultIsResumed(t *testing.T) {
	testenv.Tool(t, "sh")
	spec := testenv.Must(Read("testdata/v1/spec.yaml"))
	c := spec.Cases[0]
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, os.DirFS("testdata/v1")))
	s := &Sweep{Spec: spec, Options: Options{Dir: dir, Tell: func(string) {}}, results: map[*Case][]*Result{}}
	s.loadResults()
	if r := s.outcome(c); r.Status != OK || r.Figures["tokens_per_s"] <= 0 || r.TokenSource != "chunks" {
		t.Errorf("the result is %+v", r)
	}
}
