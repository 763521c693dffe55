package mask

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

// secretTexts give each text with what must remain of it.
var secretTexts = [][2]string{
	{"401: Incorrect API key provided: hunter2", "401: Incorrect API key provided: ***"},
	{`{"api_key": "hunter2", "max_tokens": 64}`, `{"api_key": "***", "max_tokens": 64}`},
	{`{'api_key': 'hunter2', 'n': 1}`, `{'api_key': '***', 'n': 1}`},
	{`{'password': 'two hunter2 words'}`, `{'password': '***'}`},
	{`{"token":"a\"hunter2"}`, `{"token":"***"}`},
	{`"{\"token\":\"hunter2\",\"n\":1}"`, `"{\"token\":\"***\",\"n\":1}"`},
	{`{"api_keys": ["a", "hunter2"], "n": 1}`, `{"api_keys": ***, "n": 1}`},
	{`{"name":"API_KEY","value":"hunter2"}`, `{"name":"API_KEY","value":"***"}`},
	{"curl -u me:hunter2 failed", "curl -u *** failed"},
	{`{"pin": 123456}`, `{"pin": ***}`},
	{`{b'x-api-key': b'hunter2'}`, `{b'x-api-key': ***}`},
	{`{'Authorization': 'Token hunter2'}`, `{'Authorization': '***'}`},
	{"Authorization: Token hunter2\nHost: a", "Authorization: ***\nHost: a"},
	{"Proxy-Authorization:hunter2", "Proxy-Authorization:***"},
	{"Cookie: a=b; session=hunter2", "Cookie: ***"},
	{"map[Authorization:[Basic hunter2] Accept:[*/*]]", "map[Authorization:*** Accept:[*/*]]"},
	{"{Name:a Token:hunter2 N:1}", "{Name:a Token:*** N:1}"},
	{"X-Api-Key: hunter2 refused", "X-Api-Key: *** refused"},
	{"access_token: hunter", "access_token: ***"},
	{"token: hunterhunter, auth: 'x'", "token: *** auth: '***'"},
	{"invalid token abc12def34 given", "invalid token *** given"},
	{"host=db password=hunter2 port=1", "host=db password=*** port=1"},
	{"Client(api_key='hunter2 b')", "Client(api_key='***')"},
	{"header Bearer hunter2.b refused", "header Bearer *** refused"},
	{"['serve', '--api-key', 'hunter2'] failed", "['serve', '--api-key', '***'] failed"},
	{"serve --hf-token hunter2 -n 1", "serve --hf-token *** -n 1"},
	{"used sk-hunter2hunter2 and hf_hunter2hunter2", "used *** and ***"},
	{"-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END", "-----BEGIN RSA PRIVATE KEY-----***-----END"},
	{`bad body {"prompt": "你好 hunter2", "n": 1}`, `bad body {"prompt": "***", "n": 1}`},
	{`[{'role': 'user', 'content': 'hunter2'}]`, `[{'role': 'user', 'content': '***'}]`},
	{`[Message(role='user', content='a hunter2')]`, `[Message(role='user', content='***')]`},
	{`{"parts":[{"text":"a hunter2"}]}`, `{"parts":[{"text":"***"}]}`},
	{`{"prompt":["see [1] hunter2"],"n":1}`, `{"prompt":***,"n":1}`},
	{"bad {Model:m Prompt:a hunter2} given", "bad {Model:m Prompt:***} given"},
	{`[('x-api-key', 'hunter2'), ('accept', 'a')]`, `[('x-api-key', '***'), ('accept', 'a')]`},
	{`[(b'authorization', b'Basic hunter2')]`, `[(b'authorization', ***)]`},
	{`http.Header{"X-Api-Key":[]string{"hunter2"}}`, `http.Header{"X-Api-Key":***}`},

	{`Post "https://me:hunter2@host/v1/models": EOF`, `Post "https://***@host/v1/models": EOF`},
	{"redis://:hun'ter@2@host:6379", "redis://***@host:6379"},
	{"postgres://me:12/hunter2@host/db is down", "postgres://*** is down"},
	{"https://hooks.example/services/T0/hunter2: 404", "https://hooks.example/***: 404"},
	{"(http://host/metrics?x=hunter2)", "(http://host/metrics?***)"},
	{"http://host#hunter2", "http://host/***"},
	{"open me:hunter2@tcp(db:3306)/app", "open ***@tcp(db:3306)/app"},
	{"GET /ready?x=hunter2 gave 500", "GET /ready?*** gave 500"},
}

func TestTextMasksSecrets(t *testing.T) {
	for _, c := range secretTexts {
		got := Text(c[0])
		if got != c[1] {
			t.Errorf("Text(%q) = %q, want %q", c[0], got, c[1])
		}
		// An error is often wrapped and masked again.
		if again := Text(got); again != got {
			t.Errorf("a second pass turned %q into %q", got, again)
		}
	}
}

func TestTextLeavesOrdinaryMessages(t *testing.T) {
	for _, message := range []string{
		"unexpected token: comma",
		"max_tokens=64 is over the limit of 32 tokens",
		`{"prompt_tokens": 12, "ms_per_token": 3.5}`,
		`Post "http://127.0.0.1:8080/v1/chat/completions": dial tcp 127.0.0.1:8080: connection refused`,
		"http://[::1]:80/health gave 503",
		"open file:///models/a.gguf: no such file",
		"signal: killed",
		`missing columns ['key', 'value']`,
		"write to ann@example.org at 12:30",
		"context deadline exceeded",
	} {
		if got := Text(message); got != message {
			t.Errorf("Text(%q) = %q", message, got)
		}
	}
}

func TestTextMasksBeforeItClips(t *testing.T) {
	got := Text(strings.Repeat("x ", 245) + "https://me:hunter2hunter2hunter2@host")
	if strings.Contains(got, "hunter") {
		t.Errorf("the password's start is left in %q", got[480:])
	}
	if got := Text(strings.Repeat("é", 5000)); len(got) > maxText+len("…") || !utf8.ValidString(got) {
		t.Errorf("a long text gave %d bytes: %q", len(got), got)
	}
}

type panickyError struct{}

func (panickyError) Error() string { panic("no message") }

func TestErrorAlwaysSaysSomething(t *testing.T) {
	if got := Error(errors.New("")); got != "*errors.errorString" {
		t.Errorf("an empty error gave %q", got)
	}
	if got := Error(panickyError{}); !strings.Contains(got, "no message") {
		t.Errorf("an error that panics gave %q", got)
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]bool{
		"--api-key": true, "--api-keys": true, "HF_TOKEN": true, "dbPassword": true, "--pin": true, "SIM_PIN": true,
		"--max-tokens": false, "--tokenizer": false, "--spin": false, "token_count": false, "--api-key-file": false,
	} {
		if got := Secret(name); got != want {
			t.Errorf("Secret(%q) = %v", name, got)
		}
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"token", `"x"`, `"***"`},
		{"token", `""`, `""`},
		{"ms_per_token", `1.50`, `1.50`},
		{"password", `123456`, `"***"`},
		{"auth", `{"user":"a","on":true,"tries":[1,null]}`, `{"user":"***","on":true,"tries":[1,null]}`},
		{"config", `{"z":{"hf_token":"x"},"a":12345678901234567890}`, `{"z":{"hf_token":"***"},"a":12345678901234567890}`},
		{"db", `["postgres://me:x@host:5432"]`, `["postgres://***@host:5432"]`},
		{"loads", `{"http://me:x@host":2}`, `{"http://***@host":2}`},
		{"argv", `["serve","--api-key","x","-n","two"]`, `["serve","--api-key","***","-n","two"]`},
		{"request", `{"messages":[{"content":"สวัสดี"}],"n_prompt":3}`, `{"messages":[{"content":"***"}],"n_prompt":3}`},
		{"headers", `[["Authorization","Token x"],["key","a"]]`, `[["Authorization","***"],["key","a"]]`},
		{"plain", `{"a": [1, "b"]}`, `{"a": [1, "b"]}`},
		{"torn", `{"a":`, `"***"`},
	} {
		if got := JSON(c.key, json.RawMessage(c.value)); string(got) != c.want {
			t.Errorf("JSON(%q, %s) = %s, want %s", c.key, c.value, got, c.want)
		}
	}
}

func FuzzMask(f *testing.F) {
	for _, c := range secretTexts {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, input string) {
		if got := Text(input); !utf8.ValidString(got) || len(got) > 4*maxText {
			t.Errorf("Text gave %q", got)
		}
		if got := JSON("value", json.RawMessage(input)); !json.Valid(got) {
			t.Errorf("JSON gave %s", got)
		}
	})
}

func BenchmarkError(b *testing.B) {
	err := errors.New("read tcp 127.0.0.1:51000->127.0.0.1:8080: read: connection reset by peer")
	for b.Loop() {
		Error(err)
	}
}

func BenchmarkRequestID(b *testing.B) {
	for b.Loop() {
		Text("3f2b8c1e-9a4d-4e7b-8c55-0d1f6a2b9e77")
	}
}
