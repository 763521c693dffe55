// Llama profiles llama.cpp in this process, on a GGUF model.
//
//	YZMA_LIB=/folder/of/libllama go run . model.gguf
//
// README.md says where to get both.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hybridgroup/yzma/pkg/llama"

	"github.com/scope/scope"
)

const story = "The lighthouse keeper climbed the stairs each evening, trimmed the wick, and wrote down the weather. " +
	"For thirty years nothing else had happened. Then, one night in November,"

type settings struct {
	lib, model, prompt        string
	tokens, requests, threads int
}

func main() {
	log.SetFlags(0)
	var s settings
	out := flag.String("o", "out", "the profile's `directory`")
	flag.StringVar(&s.lib, "lib", os.Getenv("YZMA_LIB"), "the `folder` of llama.cpp's shared libraries")
	flag.StringVar(&s.prompt, "prompt", story, "the `text` to continue")
	flag.IntVar(&s.tokens, "n", 64, "most tokens to generate for each request")
	flag.IntVar(&s.requests, "requests", 3, "how many times to run the prompt")
	flag.IntVar(&s.threads, "threads", runtime.GOMAXPROCS(0), "llama.cpp's threads")
	flag.Parse()
	s.model = flag.Arg(0)
	if flag.NArg() != 1 || s.lib == "" {
		log.Fatal("usage: YZMA_LIB=FOLDER go run . [flags] MODEL.gguf (README.md says where to get both)")
	}

	p := scope.Start(*out, scope.WithLabel(filepath.Base(s.model)), scope.WithModel(s.model))
	perf, err := run(s, os.Stderr)
	p.Fail(err)
	err = errors.Join(err, p.Stop())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Report())
	fmt.Printf("\nllama.cpp's own timers: prefill %.0f ms, decode %.0f ms\n", perf.TPromptEvalMs, perf.TEvalMs)
}

// run loads the model and writes its replies to w.
func run(s settings, w io.Writer) (perf llama.PerfContextData, err error) {
	// OpenMP keeps a pool of spinning threads for each thread that calls it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	load := scope.Phase("load")
	e, err := loadEngine(s)
	load.End()
	if err != nil {
		return perf, err
	}
	defer e.close()
	for range s.requests {
		if err := generate(e, s, w); err != nil {
			return perf, err
		}
		fmt.Fprint(w, "\n\n")
		w = io.Discard // Greedy replies are all the same, so one is shown.
	}
	return llama.PerfContext(e.ctx), nil
}

func generate(e *engine, s settings, w io.Writer) (err error) {
	timer := scope.NewTokenTimer()
	defer func() { timer.Fail(err) }() // With a nil error, this is the same as End.
	prompt, err := e.begin(s.prompt)
	if err != nil {
		return err
	}
	timer.Usage(len(prompt), 0)

	prefill := scope.Phase("prefill", scope.Tokens(len(prompt)))
	token, err := e.step(prompt...)
	prefill.End()

	decode := scope.Phase("decode")
	defer decode.End()
	for n := 1; err == nil && !llama.VocabIsEOG(e.vocab, token); n++ {
		timer.Token()
		fmt.Fprint(w, e.piece(token))
		if n >= s.tokens {
			break
		}
		token, err = e.step(token)
		decode.AddTokens(1)
	}
	return err
}
