package scopetest_test

import (
	"fmt"

	"github.com/scope/scope/scopetest"
)

// In a test: scopetest.MaxMemory(t, 64*scopetest.MiB, load).
func ExampleCheckMemory() {
	var weights []float32
	load := func() { weights = make([]float32, 1<<18) }

	fmt.Println(scopetest.CheckMemory(64*scopetest.MiB, load), len(weights))
	// Output: <nil> 262144
}

// In a test: scopetest.NoLeak(t, serve).
func ExampleCheckLeak() {
	var history [][]byte
	serve := func() { history = append(history, make([]byte, 4096)) }

	fmt.Println(scopetest.CheckLeak(serve) != nil)
	// Output: true
}
