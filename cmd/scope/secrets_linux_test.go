package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/format/cmdline"
	"github.com/scope/scope/internal/testkit/testenv"
)

var (
	secretSeed   = flag.Uint64("secret-seed", 1, "the first seed of TestNoSecretIsStored")
	secretTrials = flag.Uint64("secret-trials", 4, "how many seeds TestNoSecretIsStored tries")
)

// A plant is a random secret and a random prompt, to be hidden in a run's inputs.
type plant struct {
	*rand.Rand
	secret, prompt string
}

var (
	// The kinds of key: hex, base32, base62, base64, base64url, all digits, and a password.
	keyAlphabets = []string{
		"0123456789abcdef",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_",
		"0123456789",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!$%^*~",
	}
	// The first letter of each script. Chinese, Thai and Japanese are written without spaces.
	spacedScripts   = []rune{'a', 'а', 'ا', 'क', '가'}
	unspacedScripts = []rune{'一', 'ก', 'あ'}
)

func pick[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

func newPlant(seed uint64) plant {
	p := plant{Rand: rand.New(rand.NewPCG(seed, 0))}
	alphabet := []rune(pick(p.Rand, keyAlphabets))
	for range 20 + p.IntN(30) {
		p.secret += string(pick(p.Rand, alphabet))
	}
	// Even seeds have spaces, so that a few trials cover both kinds.
	first, space := pick(p.Rand, unspacedScripts), ""
	if seed%2 == 0 {
		first, space = pick(p.Rand, spacedScripts), " "
	}
	var words []string
	for range 3 + p.IntN(5) {
		word := ""
		for range 4 + p.IntN(4) {
			word += string(first + p.Int32N(20))
		}
		words = append(words, word)
	}
	p.prompt = strings.Join(words, space)
	return p
}

// fill puts the secret in place of <S>, and the prompt in place of <P>.
func (p plant) fill(shape string) string {
	return strings.NewReplacer("<S>", p.secret, "<P>", p.prompt).Replace(shape)
}

// The shapes of argument. Each is split at "|".
var argumentShapes = []string{
	"<S>", "--api-key|<S>", "--api-key|first|<S>", "--api-keys=a,<S>", "--anything|<S>", "--anything=<S>", "-x|<S>",
	"-k|<S>", "-k<S>", "-p<S>", "-<S>", "--<S>", "<S>=", "<S>=1", "-u|user:<S>", "-H|Authorization:<S>", "-H|X-Key: <S>",
	"NAME=<S>", "-e|NAME=<S>", "--env=NAME=<S>", "/<S>", "./<S>/..", "user:<S>@tcp(db:3306)/app", `{"k":"<S>"}`,
	"https://user:<S>@host/", "https://<S>@host", "https://host/hook/<S>", "https://host/v1?auth=<S>", "https://host#<S>", "<S>://host",
	"llama-server|-c|<S>", "llama-server|-ctk|<S>", "llama-server|-ctk|q8_0|<S>",
	"<P>", "-p|<P>", "--prompt=<P>", "--text|<P>", "-<P>", "--<P>", "<P>=1", "QUESTION=<P>", "<P> https://host", `[{"content":"<P>"}]`,
	"llama-bench|-p|<P>", "ollama|run|llama3|<P>", "vllm|serve|<P>",
}

// arguments returns every shape once, in a random order, since what is kept of an
// argument depends on those before it.
func (p plant) arguments() (args []string) {
	for _, i := range p.Perm(len(argumentShapes)) {
		args = append(args, strings.Split(p.fill(argumentShapes[i]), "|")...)
	}
	return args
}

// errorShapes are free text, in which a secret is found only by what leads up to it.
var errorShapes = []string{
	"{'api_key': '<S>'}", `{"access_token":"<S>"}`, "Authorization: Token <S>", "Bearer <S>", "password=<S>",
	`Get "https://user:<S>@host/a": EOF`, "https://host/hook/<S> gave 404", "user:<S>@tcp(db)/app", `{"prompt": "<P>"}`,
}

// meta returns a JSON object with the plant at several depths.
func (p plant) meta() string {
	return p.fill(`{"config":{"auth":[{"token":"<S>"}],"db":"postgres://user:<S>@db/app"},"request":{"prompt":"<P>"}}`)
}

// found returns a piece of the plant that data holds, or "". Ten characters are
// too many to occur by chance.
func (p plant) found(data []byte) string {
	const length = 10
	for _, whole := range [][]rune{[]rune(p.secret), []rune(p.prompt)} {
		for i := 0; i+length <= len(whole); i++ {
			if piece := string(whole[i : i+length]); bytes.Contains(data, []byte(piece)) {
				return piece
			}
		}
	}
	return ""
}

// search looks in the name and the content of every file under dir. It allows the
// plant only in a sweep's logs, which must be their owner's alone.
func (p plant) search(t *testing.T, dir string) {
	t.Helper()
	searched := 0
	testenv.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if strings.HasPrefix(entry.Name(), "log.txt") {
			if mode := testenv.Must(entry.Info()).Mode(); mode != 0o600 {
				t.Errorf("%s has mode %v", path, mode)
			}
			return nil
		}
		searched++
		if piece := p.found(append([]byte(path), contentOf(path)...)); piece != "" {
			t.Errorf("%s holds %q, of the secret %q or the prompt %q", path, piece, p.secret, p.prompt)
		}
		return nil
	}))
	if searched < 3 {
		t.Errorf("%s has only %d files", dir, searched)
	}
}

func contentOf(path string) []byte {
	data := testenv.Must(os.ReadFile(path))
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		return testenv.Must(io.ReadAll(unzipped))
	}
	return data
}

// start runs a program in dir, and returns what it printed. Some of these are
// meant to fail, so the files that they leave are the check that they ran.
func start(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), append(env, "GORACE=atexit_sleep_ms=0")...)
	out, err := cmd.CombinedOutput()
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return string(out)
}

// leakyEnv tells the program leaky what to report, and where its own profile goes.
func (p plant) leakyEnv(dir string) []string {
	var messages []string
	for _, i := range p.Perm(len(errorShapes)) {
		messages = append(messages, p.fill(errorShapes[i]))
	}
	return []string{"LEAKY_DIR=" + dir, "LEAKY_META=" + p.meta(), "LEAKY_ERRORS=" + strings.Join(messages, "\n"), "KEY=" + p.secret}
}

// waysIn are the ways in which a command line, an error or Meta reaches a profile.
// Each leaves its files in dir/out.
var waysIn = map[string]func(t *testing.T, p plant, dir string){
	"the library": func(t *testing.T, p plant, dir string) {
		start(t, dir, p.leakyEnv("out"), append([]string{"leaky"}, p.arguments()...)...)
	},
	"run": func(t *testing.T, p plant, dir string) {
		// This server hangs up, and the error for that quotes the whole URL.
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer server.Close()
		metrics := server.URL + "/metrics?auth=" + p.secret
		flags := []string{"scope", "run", "--metrics", metrics, "--metrics-key-env", "KEY", "--", "leaky"}
		start(t, dir, p.leakyEnv(""), append(flags, p.arguments()...)...)
	},
	"attach": func(t *testing.T, p plant, dir string) {
		target := exec.Command("sh", append([]string{"-c", "read -r line"}, p.arguments()...)...)
		input := testenv.Must(target.StdinPipe())
		testenv.Check(target.Start())
		start(t, dir, nil, "scope", "attach", "--duration", "10ms", "--pid", strconv.Itoa(target.Process.Pid))
		testenv.Check(input.Close())
		_ = target.Wait() // read fails at the end of its input
	},
	"sweep": func(t *testing.T, p plant, dir string) {
		// The command prints its arguments, on the line that says why it failed.
		script := []string{"sh", "-c", `echo "out of memory: $*"; exit 1`, "sh", "-k", "{k}", "{text}"}
		spec := p.fill(`{"grid": {"k": ["<S>"], "text": ["<P>"]}, "env": {"A": "<S>", "B": "<P>"}, "command": `) +
			string(testenv.Must(json.Marshal(slices.Concat(script, p.arguments())))) + "}"
		testenv.Tree(dir, map[string]string{"spec.yaml": spec})
		if out := start(t, dir, nil, "scope", "sweep", "spec.yaml"); !strings.Contains(out, "k=hidden-1,text=hidden-1: oom") {
			t.Errorf("the sweep printed:\n%s", out)
		}
	},
}

func TestNoSecretIsStored(t *testing.T) {
	for seed := *secretSeed; seed < *secretSeed+*secretTrials; seed++ {
		for name, wayIn := range waysIn {
			t.Run(fmt.Sprintf("%s with seed %d", name, seed), func(t *testing.T) {
				t.Parallel()
				p := newPlant(seed)
				dir := t.TempDir()
				wayIn(t, p, dir)
				p.search(t, filepath.Join(dir, "out"))
			})
		}
	}
}

// This leaves out the programs and files, and so can try many more seeds.
func TestNoSecretSurvivesInACommandLine(t *testing.T) {
	for seed := range 100 * *secretTrials {
		p := newPlant(*secretSeed + seed)
		line := strings.Join(cmdline.Mask(append([]string{"program"}, p.arguments()...), ""), " ")
		if piece := p.found([]byte(line)); piece != "" {
			t.Fatalf("seed %d left %q in %s", *secretSeed+seed, piece, line)
		}
	}
}

// A label is stored as it is given, so the search must find a secret there.
func TestSearchForSecretsCanFindOne(t *testing.T) {
	p := newPlant(1)
	dir := t.TempDir()
	start(t, dir, nil, "scope", "run", "--label", p.prompt, "--", "true")
	for _, name := range []string{"run.json", "samples.jsonl.gz", "report.html"} {
		if p.found(contentOf(filepath.Join(dir, "out", name))) == "" {
			t.Errorf("the label was not found in %s", name)
		}
	}
}
