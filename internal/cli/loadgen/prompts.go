package loadgen

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxPrompts bounds a file of prompts, in bytes.
const maxPrompts = 256 << 20

// A Prompt is a line of a file of prompts.
type Prompt struct {
	Text      string            `json:"prompt"`
	Messages  []json.RawMessage `json:"messages"`
	MaxTokens int               `json:"max_tokens"`
}

// ReadPrompts reads a file of JSON Lines.
func ReadPrompts(path string) ([]Prompt, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxPrompts {
		return nil, fmt.Errorf("%s is over %d MiB", path, maxPrompts>>20)
	}
	prompts, err := parsePrompts(io.LimitReader(f, maxPrompts))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return prompts, nil
}

func parsePrompts(r io.Reader) ([]Prompt, error) {
	var prompts []Prompt
	// Editors on Windows add a byte order mark, or save as UTF-16.
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	lines.Buffer(nil, maxPrompts+1)
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		p, err := parsePrompt(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		prompts = append(prompts, p)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if prompts == nil {
		return nil, errors.New("it has no prompts")
	}
	return prompts, nil
}

// parsePrompt reads an object, or a bare string as short for {"prompt": …}.
func parsePrompt(line []byte) (p Prompt, err error) {
	const form = `write each line as {"prompt": "…"} or {"messages": […]}`
	switch {
	case !utf8.Valid(line):
		return p, errors.New("it is not UTF-8: save the file as that")
	case line[0] == '"':
		err = json.Unmarshal(line, &p.Text)
	default:
		err = json.Unmarshal(line, &p)
	}
	var wrong *json.UnmarshalTypeError
	switch {
	case errors.As(err, &wrong) && wrong.Field != "":
		return p, fmt.Errorf("%s cannot be %s", wrong.Field, wrong.Value)
	case err != nil:
		return p, fmt.Errorf("%w; %s", err, form)
	case (p.Text == "") == (len(p.Messages) == 0):
		return p, errors.New(form)
	case slices.ContainsFunc(p.Messages, func(m json.RawMessage) bool { return m[0] != '{' }):
		return p, errors.New(`each of messages must be an object such as {"role": "user", "content": "…"}`)
	case p.MaxTokens < 0:
		return p, errors.New("max_tokens cannot be negative")
	}
	return p, nil
}

// words are each one token in the common vocabularies.
var words = strings.Fields(`the of and to in is that it for on was with as at by from this have not are but had they which one you were
	all we can her has there been if more when will would who so no out up time people year way day world life hand part place work
	water light house city road night`)

// synthetic makes up a prompt of about that many tokens. Every word is random, so
// that no prompt is in the server's cache. There is no fixed seed, because a
// server that stays up between runs would then have seen them.
func synthetic(tokens int) Prompt {
	chosen := make([]string, tokens)
	for i := range chosen {
		chosen[i] = words[rand.IntN(len(words))]
	}
	return Prompt{Text: strings.Join(chosen, " ")}
}
