package hotspots

import (
	"fmt"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/scope/scope/internal/system/pproflabel"
)

func sample(function string, n int64, groups ...string) *pprofile.Sample {
	s := &pprofile.Sample{Value: []int64{n}, Label: map[string][]string{pproflabel.Key: groups}}
	if function != "" {
		s.Location = []*pprofile.Location{{Line: []pprofile.Line{{Function: &pprofile.Function{Name: function}}}}}
	}
	return s
}

func TestSharesByGroup(t *testing.T) {
	top := count(&pprofile.Profile{Sample: []*pprofile.Sample{
		sample("softmax", 10, "decode"),
		sample("matmul", 30, "decode"),
		sample("read", 5, "too few samples"),
		sample("", 35),
		sample("matmul", 20, "total"),
	}}).Top()
	var got string
	for _, group := range []string{"decode", "too few samples", "total"} {
		for _, spot := range top[group] {
			got += fmt.Sprintf("%s: %s %v %d\n", group, spot.Function, spot.Share, spot.Samples)
		}
	}
	const want = `decode: matmul 0.75 30
decode: softmax 0.25 10
total: matmul 0.5 50
total: (outside Go) 0.35 35
total: softmax 0.1 10
total: read 0.05 5
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
