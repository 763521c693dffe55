package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestWhichGridValuesAreHidden(t *testing.T) {
	for _, c := range []struct{ name, spec, want string }{
		{"plain settings", `{grid: {a: [fast, Meta-Llama-3.1-8B-Q4_K_M, "-fa on -ctk q8_0"]}, command: [go]}`, "fast|Meta-Llama-3.1-8B-Q4_K_M|-fa on -ctk q8_0"},
		{"counts under any name", `{grid: {per_token: [1, 2]}, command: [go]}`, "1|2"},
		{"lengths of prompts", `{grid: {n: [512, 131072]}, command: [go, -p, "{n}"]}`, "512|131072"},
		{"files of prompts", `{grid: {prompts: [spec.go]}, command: [go]}`, "spec.go"},
		{"named as a prompt", `{grid: {prompt: [Hi, Bye]}, command: [go]}`, "hidden-1|hidden-2"},
		{"passed as a prompt", `{grid: {a: [Hi]}, command: [go, -p, "{a}"]}`, "hidden-1"},
		{"passed as a key", `{grid: {a: [auto]}, command: [go, "--api-key={a}"]}`, "hidden-1"},
		{"passed as a login", `{grid: {a: ["me:pw"]}, command: [go, --user, "{a}"]}`, "hidden-1"},
		{"a key in the environment", `{grid: {a: [abc]}, command: [go], env: {HF_TOKEN: "{a}"}}`, "hidden-1"},
		{"by their shape", `{grid: {a: [ok, tell me more, 你好世界, "http://me:pw@host", 0123456789abcdef01234]}, command: [go]}`, "ok|hidden-2|hidden-3|hidden-4|hidden-5"},
		{"a label that is taken", `{grid: {a: [tell me more, hidden-1]}, command: [go]}`, "hidden-1x|hidden-1"},
	} {
		if got := strings.Join(mustParse(c.spec).Params[0].labels, "|"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestResolvedSpecKeepsPlaceholdersButNoSecret(t *testing.T) {
	s := mustParse(`
command: [go, "--port={port}", "{dir}", --api-key, hunter2, hunter2]
env: {A: hunter2, THREADS: 4}
metrics: "http://127.0.0.1:{port}/metrics?a=hunter2"
server: {url: "http://me:hunter2@127.0.0.1:{port}", ready: /hunter2}`)
	path := filepath.Join(t.TempDir(), specFile)
	testenv.Check(s.writeResolved(path))
	stored := string(testenv.Must(os.ReadFile(path)))
	for _, want := range []string{"--port={port}", "{dir}", "THREADS=4", "http://127.0.0.1:{port}/metrics?***", "http://***@127.0.0.1:{port}"} {
		if !strings.Contains(stored, want) {
			t.Errorf("%s is missing from\n%s", want, stored)
		}
	}
	if all := stored + s.Plan(); strings.Count(all, "hunter2") != 1 { // the plan shows A
		t.Errorf("the secret is in\n%s", all)
	}
	if s.Cases[0].Command[4] != "hunter2" {
		t.Error("the case itself was masked")
	}
}

func TestResultUnderAPromptsOwnNameIsResumed(t *testing.T) {
	spec := mustParse(`{grid: {prompt: [Hi]}, command: [go]}`)
	c := spec.Cases[0]
	dir := testenv.Tree(t.TempDir(), map[string]string{
		// The digest is the one that the first release gave this case.
		"prompt=Hi/run-1/result.json": `{"digest": "21a23ccbe57c502a", "repeat": 1, "status": "failed", "log_tail": ["x"]}`,
	})
	s := &Sweep{Spec: spec, Options: Options{Dir: dir, Tell: func(string) {}}, results: map[*Case][]*Result{}}
	s.loadResults()
	if r := s.outcome(c); r.Status != Failed {
		t.Errorf("the result is %+v", r)
	}
}
