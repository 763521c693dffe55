// Client times the official OpenAI client against any compatible server.
//
//	go run . -url http://127.0.0.1:8080/v1 "Why is the sky blue?"
//
// OPENAI_API_KEY is sent if it is set.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

func main() {
	log.SetFlags(0)
	url := flag.String("url", "http://127.0.0.1:8080/v1", "the server's base `URL`")
	model := flag.String("model", "default", "the `name` of the model")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: go run . [flags] PROMPT")
	}

	p := scope.Start("out")
	err := ask(context.Background(), *url, *model, flag.Arg(0), os.Stdout)
	p.Fail(err)
	if err := errors.Join(err, p.Stop()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("\n\n%v\n", p.Report())
}

func ask(ctx context.Context, url, model, prompt string, w io.Writer) error {
	// The transport is all that scope needs.
	timed := &http.Client{Transport: scopehttp.Transport(nil)}
	client := openai.NewClient(option.WithBaseURL(url), option.WithHTTPClient(timed))
	stream := client.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{
		Model:     model,
		Messages:  []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		MaxTokens: openai.Int(64),
		// Without usage, scope counts chunks, and one may hold several tokens.
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	defer stream.Close()
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			fmt.Fprint(w, choice.Delta.Content)
		}
	}
	return stream.Err()
}
