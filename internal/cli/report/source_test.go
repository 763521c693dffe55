package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/profile"
)

func TestAnAttributePastTheCapIsNotSaidToBeUnused(t *testing.T) {
	for keys, want := range map[int]string{7: "no request here has that attribute", 8: "only 8 attributes have figures"} {
		run := &profile.Run{Attrs: map[string]map[string]*profile.Throughput{}}
		for i := range keys {
			run.Attrs[fmt.Sprint("key", i)] = map[string]*profile.Throughput{"value": {}}
		}
		s := Source{Run: run, opts: Options{By: "zone"}}
		if err := s.checkSplit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %d keys the error is %v, want it to say %q", keys, err, want)
		}
	}
}
