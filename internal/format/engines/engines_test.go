package engines

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/testkit/testenv"
)

func TestLookUps(t *testing.T) {
	for word, want := range map[string]*Engine{
		"/opt/bin/llama-server":  llamaCpp,
		`C:\bin\llama-bench.exe`: llamaCpp,
		"sglang.launch_server":   sglang,
		"llama-server.sh":        nil,
		"":                       nil,
	} {
		if got := Named(word); got != want {
			t.Errorf("Named(%q) = %v, want %v", word, got, want)
		}
	}
	if got := vllm.Takes("--kv_cache_dtype"); got != Choice {
		t.Errorf("a flag written with underscores takes kind %d", got)
	}
	if VariableTakes("OLLAMA_KEEP_ALIVE") != Numbers || VariableTakes("serve") != Unknown {
		t.Error("only a variable's name should be found as a variable")
	}
}

// A setting's value is stored, so no setting may be one that takes a secret.
func TestSettingsAreHarmlessAndListedOnce(t *testing.T) {
	for _, e := range All {
		seen := map[string]bool{}
		for _, names := range e.Settings {
			for _, name := range names {
				if seen[name] || mask.Secret(name) {
					t.Errorf("%s: %s is listed twice, or is named like a secret", e.Name, name)
				}
				seen[name] = true
			}
		}
	}
}

func TestSettingsAreInTheRealProgramsHelp(t *testing.T) {
	testenv.Slow(t)
	for e, commands := range map[*Engine][]string{
		llamaCpp: {"llama-server", "llama-bench"},
		ollama:   {"ollama serve", "ollama run"},
	} {
		var help []byte
		for _, command := range commands {
			words := strings.Fields(command + " --help")
			help = append(help, testenv.Must(exec.Command(testenv.Tool(t, words[0]), words[1:]...).CombinedOutput())...)
		}
		for _, names := range e.Settings {
			for _, name := range names {
				if !regexp.MustCompile(`\s` + name + `[\s,)]`).Match(help) {
					t.Errorf("the help of %s does not have %s", e.Name, name)
				}
			}
		}
	}
}
