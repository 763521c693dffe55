// Quickstart profiles a stand-in for a language model, and needs nothing but Go.
// It writes out/run.json and prints the summary.
package main

import (
	"fmt"
	"log"

	"github.com/scope/scope"
)

func main() {
	fmt.Print("The model is a stand-in: real matrix products over generated weights, and no language.\n\n")
	p := scope.Start("out", scope.WithLabel("quickstart"))

	load := scope.Phase("load")
	model := newNetwork()
	load.End()

	for _, promptTokens := range []int{16, 48, 32} {
		generate(model, promptTokens, 48)
	}

	if err := p.Stop(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Report())
	fmt.Println("\nEvery figure is in out/run.json.")
}

func generate(model *network, promptTokens, outputTokens int) {
	timer := scope.NewTokenTimer()
	defer timer.End()
	timer.Usage(promptTokens, 0)

	prefill := scope.Phase("prefill", scope.Tokens(promptTokens))
	token := model.prefill(promptTokens)
	prefill.End()
	timer.Token() // Prefill yields the first token.

	decode := scope.Phase("decode")
	defer decode.End()
	for range outputTokens - 1 {
		token = model.next(token)
		timer.Token()
		decode.AddTokens(1)
	}
}
