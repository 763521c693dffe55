package cmdline

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/scope/scope/internal/testkit/testenv"
)

// Arguments are split at "|". Where want is empty, the line must stay as it is.
var lines = []struct{ name, line, want string }{
	{"flags and numbers", "app|--max-tokens|64|-n|-1|--temp=0.7|--lr|1e-5|--size|8GiB|--batches|1,2,4|-j8|--|-", ""},
	{"flags of Go", "app|-port|80|-test.run|-prompt-tokens=5|-verbose|--maxTokens|--use_fp16", ""},
	{"common words", "app|serve|--dtype|bfloat16|--type=Q4_K_M|--device|cuda:0|--host|0.0.0.0|--listen|:8080|", ""},
	{"paths that exist", "app|-m|models/模型 a.gguf|--script=work.py|./work.py|--api-key-file|work.py", ""},
	{"llama-bench", "llama-bench|-p|32|-n|16,32,64,128,256|-pg|512,128|-ctk|q8_0,f16|-sm|row|-C|0xff", ""},
	{"an engine behind a launcher", "taskset|-c|0-3|llama-server|-hf|ggml-org/gemma-3-1b-it-GGUF:Q4_0|--numa|distribute|-dev|Vulkan0,CUDA1", ""},
	{"vLLM", "vllm|serve|Qwen/Qwen3-8B|--kv_cache_memory_bytes=40000000000|--attention-backend|FLASH_ATTN", ""},
	{"SGLang", "python3|-m|sglang.launch_server|--model-path|org/m|--schedule-policy|lpm", ""},
	{"variables", "env|OMP_NUM_THREADS=4|OLLAMA_LLM_LIBRARY=cuda_v12|ollama|serve", ""},

	{"several keys", "app|--api-key|one|1234|auto|--port|80", "app|--api-key|***|***|***|--port|80"},
	{"a path after a key", "app|--api-keys|one|work.py", "app|--api-keys|***|work.py"},
	{"a key like a flag", "app|--api-key|--correct-horse|-Xy3_kQ9|--aB3dE5fG7", "app|--api-key|***|***|***"},
	{"a flag with no value", "app|--no-auth|--port|80", ""},
	{"short flags", "curl|-k|abc|-u|me:pw|-H|Authorization:abc|-p|123456", "curl|-k|***|-u|***|-H|***|-p|***"},
	{"attached values", "mysql|-phunter|-ume:pw|-k1234|-HKey:abc", "mysql|-p***|-u***|-k***|***"},
	{"long numbers", "app|12345678|4111-1111-1111|--pin=1234", "app|***|***|--pin=***"},
	{"URLs", "app|https://me:pw@host:8/v1?auth=abc|--hook=https://host/T0/abc|abc://host", "app|https://***@host:8/v1?***|--hook=https://host/***|***"},
	{"a data source", "app|me:pw@tcp(host)/db", "app|***"},
	{"secret variables", "env|HF_TOKEN=1234|OTHER=abc|--env=A=b|c2VjcmV0=|MZXW6===", "env|HF_TOKEN=***|OTHER=***|--env=A=***|***|***"},
	{"prompts", "llama-cli|-p|你好|สวัสดี|Hello|- a list|--prompt|x=5", "llama-cli|-p|***|***|***|***|--prompt|***"},
	{"a prompt after a model", "ollama|run|llama3.2:1b|Hello", "ollama|run|llama3.2:1b|***"},
	{"a path that does not exist", "app|/no/such|abc/../work.py", "app|***|***"},
	{"another program's flag", "app|-sm|row|--model|org/m", "app|-sm|***|--model|***"},
	{"a setting takes one value", "llama-server|-sm|row|abc|-c|abc", "llama-server|-sm|row|***|-c|***"},
	{"a title for ps", "python3 serve.py abc", "python3 ***"},
}

func TestMask(t *testing.T) {
	dir := testenv.Tree(t.TempDir(), map[string]string{"work.py": "", "models/模型 a.gguf": ""})
	for _, c := range lines {
		t.Run(c.name, func(t *testing.T) {
			want := c.want
			if want == "" {
				want = c.line
			}
			if got := strings.Join(Mask(strings.Split(c.line, "|"), dir), "|"); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestMaskEnv(t *testing.T) {
	got := MaskEnv([]string{"N=4", "Mixed=abc", "HF_TOKEN=4", "OLLAMA_KEEP_ALIVE=5m", "PROXY=http://me:pw@host", "EMPTY="})
	want := []string{"N=4", "Mixed=***", "HF_TOKEN=***", "OLLAMA_KEEP_ALIVE=5m", "PROXY=http://***@host", "EMPTY="}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArgumentsPastTheCapAreCounted(t *testing.T) {
	got := Mask(slices.Repeat([]string{"1"}, 200), "")
	if len(got) != 129 || got[128] != "(72 more)" {
		t.Errorf("got %d arguments, of which the last is %q", len(got), got[len(got)-1])
	}
}

func TestHungFileSystemDoesNotHoldTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := make(chan struct{})
		defer close(hung)
		got := withPaths("", []string{"app", "."}, func(r *reader, args []string) []string {
			if r.exists(".") {
				<-hung
			}
			return r.command(args)
		})
		if !slices.Equal(got, []string{"app", "***"}) {
			t.Errorf("got %q", got)
		}
	})
}

func FuzzMask(f *testing.F) {
	for _, c := range lines {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		const secret = "Zq7xK2mW9pL4vB8nR5tY"
		// However the line begins, an argument that is a random key must not be kept.
		args := append(strings.Split(line, "|"), secret)
		for _, arg := range Mask(args, "") {
			if !utf8.ValidString(arg) || (arg == secret && !strings.Contains(line, secret)) {
				t.Errorf("%q was kept", arg)
			}
		}
	})
}
