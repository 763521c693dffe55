package scope_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/scope/scope"
	"github.com/scope/scope/diagnose"
)

func tempDir() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "scope")
	if err != nil {
		log.Fatal(err)
	}
	return dir, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	dir, remove := tempDir()
	defer remove()
	p := scope.Start(dir)

	load := scope.Phase("load")
	reply := strings.Fields("one token at a time")
	load.End()

	timer := scope.NewTokenTimer()
	decode := scope.Phase("decode")
	for range reply {
		timer.Token()
	}
	decode.End()
	timer.End()

	if err := p.Stop(); err != nil {
		log.Print(err)
	}
	run := p.Report()
	fmt.Println(run.Status, run.GroupNames(), run.Throughput.OutputTokens)
	// Output: ok [load decode] 5
}

// Phases with names of their own share figures through a group.
func ExamplePhase() {
	dir, remove := tempDir()
	defer remove()
	p := scope.Start(dir)
	defer p.Stop()

	for id, tokens := range []int{120, 80} {
		scope.Phase(fmt.Sprint("request ", id), scope.Group("prefill"), scope.Tokens(tokens)).End()
	}
	prefill := p.Report().Groups["prefill"]
	fmt.Println(prefill.Count, *prefill.Tokens)
	// Output: 2 200
}

func ExampleMark() {
	dir, remove := tempDir()
	defer remove()
	p := scope.Start(dir)
	defer p.Stop()

	scope.Mark("download")
	scope.Mark("convert") // ends "download"
	fmt.Println(p.Report().GroupNames())
	// Output: [download convert]
}

// A timer needs no profile.
func ExampleTokenTimer() {
	timer := scope.NewTokenTimer()
	timer.Token()
	timer.Add(3)
	timer.Usage(12, 4)
	timer.End()

	s := timer.Summary()
	fmt.Println(s.OutputTokens, "tokens and", s.ITLMS.Count, "gap")
	// Output: 4 tokens and 1 gap
}

func ExampleWithRules() {
	shortReplies := diagnose.Rule{
		ID:     "short_replies",
		Advice: "check the stop sequences",
		Check: func(s *diagnose.Subject) *diagnose.Match {
			t := s.Run.Throughput
			if t == nil || t.OutputTokens >= 5*t.Requests.OK {
				return nil
			}
			return &diagnose.Match{Detail: "replies average under 5 tokens", Figures: []any{&t.OutputTokens}}
		},
	}
	dir, remove := tempDir()
	defer remove()
	p := scope.Start(dir, scope.WithRules(shortReplies), scope.WithoutRules("warm_load"))
	defer p.Stop()

	timer := scope.NewTokenTimer()
	timer.Add(2)
	timer.End()

	for _, f := range p.Report().Diagnosis.Findings {
		if f.Rule == shortReplies.ID {
			fmt.Println(f.Summary, f.Evidence)
		}
	}
	// Output: replies average under 5 tokens [{/throughput/output_tokens 2}]
}
