package scope_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

const mib = 1 << 20

// programs are what tests run as child processes.
var programs = map[string]func(args []string){}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	testenv.Main(m, programs)
}

// measure profiles f, and checks what must hold of every run: run.json fits the
// schema, and a replay of the recording gives the same bytes.
func measure(t *testing.T, f func(*scope.Profile), opts ...scope.Option) *profile.Run {
	t.Helper()
	dir := t.TempDir()
	p := scope.Start(dir, opts...)
	defer p.Stop()
	f(p)
	if err := p.Stop(); err != nil {
		t.Fatal(err)
	}
	written := testenv.Must(os.ReadFile(filepath.Join(dir, "run.json")))
	validate(t, written)
	replayed := testenv.Must(store.Marshal(testenv.Must(replay.Recording(filepath.Join(dir, "samples.jsonl.gz"), false))))
	if !bytes.Equal(replayed, written) {
		t.Errorf("the replay differs from run.json at %s", testenv.Diff(string(replayed), string(written)))
	}
	return testenv.Must(store.ReadRun(filepath.Join(dir, "run.json")))
}

// simulate is measure on a fake clock.
func simulate(t *testing.T, f func(*scope.Profile), opts ...scope.Option) (run *profile.Run) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { run = measure(t, f, append(opts, scope.WithGPUs("none"))...) })
	return run
}

var schema = sync.OnceValue(func() *jsonschema.Schema { return jsonschema.NewCompiler().MustCompile("docs/run.schema.json") })

func validate(t *testing.T, runJSON []byte) {
	t.Helper()
	if err := schema().Validate(testenv.Must(jsonschema.UnmarshalJSON(bytes.NewReader(runJSON)))); err != nil {
		t.Errorf("run.json does not fit the schema: %v", err)
	}
}

func load(t *testing.T, dir string) *profile.Run {
	t.Helper()
	run, _, err := replay.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	validate(t, testenv.Must(store.Marshal(run)))
	return run
}
