package procprofile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/phase"
)

const metrics = `# HELP vllm:kv_cache_usage_perc KV-cache usage. 1 means 100 percent usage.
vllm:kv_cache_usage_perc{engine="0",model_name="a} b"} 0.5
vllm:kv_cache_usage_perc{engine="1"} 9.7e-01 1700000000
vllm:num_requests_waiting{engine="0"} 2.0
vllm:num_requests_waiting{engine="1"} 3.0
vllm:num_requests_waiting_total 99
sglang:num_running_reqs NaN
`

func TestParseGauges(t *testing.T) {
	if values, err := parseGauges(strings.NewReader(metrics)); fmt.Sprint(values, err) != "[{kv_cache_usage 0.97} {requests_waiting 5}] <nil>" {
		t.Errorf("got %v, %v", values, err)
	}
}

func TestBenchTokens(t *testing.T) {
	for args, want := range map[string]int{"b -m x": 512, "b -p 64 -n 8": 64, "b -p 1,2": 0, "b -p 1 -p 2": 0, "b -pg 4,4": 0} {
		if got := benchTokens(strings.Fields(args), 512, "-p"); got != want {
			t.Errorf("%s: got %d, want %d", args, got, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(metrics, uint8(3))
	f.Add(" 6972.939621:  7f49 f (int) (/lib/c.so)", uint8(9))
	f.Add(`{"event":"request","id":"a","t":1}`+"\n"+`{"event":"token","id":"a"}`+"\r\n"+`{"event":"end","id":"a"}`+"\nload\n{\"tokens\":2}", uint8(5))
	f.Fuzz(func(t *testing.T, input string, cut uint8) {
		_, _ = parseGauges(strings.NewReader(input))
		parseSample(input)
		remote := phase.NewRecorder(nil).NewRemote()
		read := func(pieces ...string) (got []string) {
			l := lines{each: func(line []byte, _ bool) { got, _ = append(got, string(line)), remote.Apply(line) }}
			for _, piece := range pieces {
				l.add([]byte(piece))
			}
			l.flush()
			return got
		}
		i := min(int(cut), len(input))
		if whole, split := read(input), read(input[:i], input[i:]); fmt.Sprintf("%q", whole) != fmt.Sprintf("%q", split) {
			t.Errorf("whole: %q, split: %q", whole, split)
		}
	})
}
