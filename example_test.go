package scope_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/scope/scope"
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
