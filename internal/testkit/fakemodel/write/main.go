// Write writes a GGUF model with random weights to the path that it is given.
package main

import (
	"log"
	"os"

	"github.com/scope/scope/internal/testkit/fakemodel"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: write FILE.gguf")
	}
	if err := fakemodel.Medium.Write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
