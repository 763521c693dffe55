package replay

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// readLimit is the memory that docs/recording.md promises.
const readLimit = 512 << 20

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"load": func(args []string) {
		run, _, err := Load(args[0])
		testenv.Must(store.Marshal(run))
		fmt.Printf("%.0f %.200v", testenv.Status("VmHWM"), err)
		if run != nil && len(run.Notes) > 0 {
			fmt.Printf(" %.200s", run.Notes[len(run.Notes)-1])
		}
	}})
}

// many writes a line with n items between before and after. An item's %d is its number.
func many(before, item string, n int, after string) func(io.Writer) {
	return func(w io.Writer) {
		fmt.Fprint(w, before)
		head, tail, numbered := strings.Cut(item, "%d")
		for i := range n {
			if i > 0 {
				fmt.Fprint(w, ",")
			}
			fmt.Fprint(w, head)
			if numbered {
				fmt.Fprint(w, i, tail)
			}
		}
		fmt.Fprintln(w, after)
	}
}

func repeated(n int, line func(i int) string) func(io.Writer) {
	return func(w io.Writer) {
		for i := range n {
			fmt.Fprintln(w, line(i))
		}
	}
}

func TestHostileFilesAreReadInBoundedMemory(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	big := strings.Repeat("a", 1<<20)
	wide := `{"sum":1,"buckets":"0 1` + strings.Repeat(" 64 1", 64) + `"}`
	value := `"` + big[:200] + `":1`
	tick := `{"tick":{"t":1,"values":{` + strings.Repeat(value+",", 4000) + value + "}}}"
	for name, write := range map[string]func(io.Writer){
		"an endless line": many(`{"note":"`, big, 100, ""),
		"2 GB of lines":   repeated(2500, func(int) string { return tick }),
		"long notes":      repeated(200, func(i int) string { return fmt.Sprintf(`{"note":"%d%s"}`, i, strings.Repeat(big, 4)) }),
		"long names":      repeated(600, func(i int) string { return fmt.Sprintf(`{"tick":{"t":1,"groups":[{"group":"%d%s"}]}}`, i, big[99:]) }),
		"long meta":       repeated(600, func(i int) string { return fmt.Sprintf(`{"batch":{"phases":{"%d":{"meta":{"a":"%s"}}}}}`, i, big) }),
		"deep meta":       many(`{"batch":{"phases":{`, `"%d":{"group":"a","meta":{"a":`+strings.Repeat("[", 8000)+strings.Repeat("]", 8000)+"}}", 2, "}}}"),
		"most meta": repeated(2000, func(i int) string {
			return fmt.Sprintf(`{"batch":{"phases":{"%d":{"group":"a","meta":{"a":[[[[[[[[[%s1]]]]]]]]]}}}}}`, i, strings.Repeat("1,", 8000))
		}),
		"most gauges": func(w io.Writer) {
			many(`{"tick":{"t":1,"groups":[`, `{"group":"%d","open":1}`, 600, "]}}")(w)
			many(`{"tick":{"t":2,"source":"gauge","values":{`, `"%d`+strings.Repeat("<", 290)+`":1`, 1000, "}}}")(w)
		},
		"a million labels":           many(`{"batch":{"labels":{`, `"%d":{}`, 1e6, "}}}"),
		"most labels":                many(`{"batch":{"labels":{`, `"%d":{}`, 39000, "}}}"),
		"most sketches":              many(`{"batch":{"durations":{`, `"%d":`+wide, 7900, "}}}"),
		"most attribute values":      many(`{"batch":{"attrs":{"a":{`, `"%d":{}`, 64000, "}}}}"),
		"a million attribute values": many(`{"batch":{"attrs":{"a":{`, `"%d":{}`, 990000, "}}}}"),
		"most requests":              many(`{"listed":{"count":40000,"texts":{"id":[`, `"%d`+big[:280]+`"`, 40000, "]}}}"),
		"most cells":                 many(`{"checkpoint":{"groups":[{"cells":[`, `{}`, 990000, "]}]}}"),
		"most values":                many(`{"batch":{"phases":{"0":{"meta":{`, `"%d":1`, 2400000, "}}}}}"),
		"most nulls":                 many(`{"checkpoint":{"groups":[{}],"phases":[`, `null`, 2400000, "]}}"),
		"most devices":               many(`{"checkpoint":{"groups":[{}],"devices":[`, `null`, 2400000, "]}}"),
		"run.json":                   many(`{"schema":"scope.run/1","ranks":[`, `null`, 2400000, "]}"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if name == store.RunFile {
				var data strings.Builder
				write(&data)
				testenv.Tree(dir, map[string]string{store.RunFile: data.String()})
			} else {
				f := testenv.Must(os.Create(filepath.Join(dir, store.RecordingFile)))
				defer f.Close()
				z := testenv.Must(gzip.NewWriterLevel(f, gzip.BestSpeed))
				w := bufio.NewWriter(z)
				fmt.Fprintf(w, `{"header":{"format":%q}}`+"\n", profile.Format)
				write(w)
				testenv.Check(w.Flush())
				testenv.Check(z.Close())
			}
			out, err := testenv.Child(t, "load", dir).CombinedOutput()
			var peak int64
			_, scanErr := fmt.Sscan(string(out), &peak)
			if err != nil || scanErr != nil || peak > readLimit {
				t.Errorf("%v, with a peak of %d MiB", err, peak>>20)
			}
			t.Logf("%.300s", out)
		})
	}
}
