// Server streams chat completions from llama.cpp, batching its requests
// continuously, with scope left on. ../llama/README.md says where to get the
// library and a model.
//
//	YZMA_LIB=/folder/of/libllama go run . model.gguf
//
// The live report is at /debug/scope/. On SIGTERM or Ctrl-C it finishes the
// open requests and prints the summary.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

func main() {
	log.SetFlags(0)
	out := flag.String("o", "out", "the profile's `directory`; empty for none")
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	if flag.NArg() != 1 || os.Getenv("YZMA_LIB") == "" {
		log.Fatal("usage: YZMA_LIB=FOLDER go run . [flags] MODEL.gguf")
	}

	p := scope.Start(*out, scope.WithModel(flag.Arg(0)), scope.WithGoodput(2*time.Second, 200*time.Millisecond))
	err := serve(p, flag.Arg(0), *address)
	p.Fail(err)
	if err := errors.Join(err, p.Stop()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Report())
}

func serve(p *scope.Profile, model, address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	e, err := startEngine(os.Getenv("YZMA_LIB"), model)
	if err != nil {
		return err
	}
	defer e.stop()

	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", chat{e, filepath.Base(model)})
	mux.Handle("GET /debug/scope/", scopehttp.Debug(p))
	server := &http.Server{Handler: scopehttp.Handler(mux), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Printf("serving on http://%s/v1", listener.Addr())

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stop() // A second signal ends the program at once.
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(grace), server.Close())
}
