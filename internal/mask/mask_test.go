package mask

import (
	"slices"
	"strings"
	"testing"
)

func TestArgs(t *testing.T) {
	for line, want := range map[string]string{
		"serve|--api-key|abc|--max-tokens|64":              "serve|--api-key|***|--max-tokens|64",
		"serve|--hf-token=abc|--tokenizer|gpt2|--tokens=5": "serve|--hf-token=***|--tokenizer|gpt2|--tokens=5",
		"env|OPENAI_API_KEY=abc|N=1|x":                     "env|OPENAI_API_KEY=***|N=1|x",
		"cli|-p|Hello|--system-prompt=Hi|tell me a story":  "cli|-p|***|--system-prompt=***|***",
		"get|https://me:pw@host/m?token=abc&n=1":           "get|https://***@host/m?token=***&n=1",
		"x|sk-abcdefghijklmnop|hf_abcdefghijklmnop":        "x|***|***",
		"x|--no-auth|--port|80|token|7":                    "x|--no-auth|--port|80|token|7",
		"/my apps/x|-H|Authorization: Bearer abc":          "/my apps/x|-H|***",
	} {
		if got := Args(strings.Split(line, "|")); !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("Args(%s) = %q, want %s", line, got, want)
		}
	}
}

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"401: Incorrect API key provided: abc123": "401: Incorrect API key provided: ***",
		`{"api_key": "abc", "max_tokens": 64}`:    `{"api_key": "***", "max_tokens": 64}`,
		"header Bearer abc.def refused":           "header Bearer *** refused",
		"unexpected token: comma":                 "unexpected token: comma",
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}
