package sweep

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/gpu"
	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
)

// These stay in a case until it runs.
const portMark, dirMark = "{port}", "{dir}"

// A Case is one point of the grid.
type Case struct {
	// Name is also its folder's.
	Name        string          `yaml:"name"`
	Command     []string        `yaml:"command,flow,omitempty"`
	Env         []string        `yaml:"env,omitempty"`
	Timeout     time.Duration   `yaml:"timeout,omitempty"`
	MemoryLimit int64           `yaml:"memory_limit,omitempty"`
	Model       string          `yaml:"model,omitempty"`
	GPUs        []string        `yaml:"gpus,flow,omitempty"`
	Marks       []string        `yaml:"marks,omitempty"`
	Metrics     string          `yaml:"metrics,omitempty"`
	Server      *Server         `yaml:"server,omitempty"`
	Load        *loadgen.Config `yaml:"load,omitempty"`
	Window      *session.Window `yaml:"window,omitempty"`

	at     []int // its place on each axis
	values []string
	marks  []procprofile.Mark
	// digest tells whether a stored result is of this very case.
	digest string
}

// A Server is where a load goes.
type Server struct {
	URL          string        `yaml:"url"`
	Ready        string        `yaml:"ready"`
	ReadyTimeout time.Duration `yaml:"ready_timeout"`
	PID          int           `yaml:"pid,omitempty"`
}

// A builder makes cases, and looks at each file once.
type builder struct {
	top     map[string]field
	checked map[string]error
	prompts map[string]promptFile
}

type promptFile struct {
	prompts []loadgen.Prompt
	digest  string
	err     error
}

func (b *builder) once(key string, check func() error) error {
	if _, ok := b.checked[key]; !ok {
		b.checked[key] = check()
	}
	return b.checked[key]
}

func (b *builder) build(params []Param, at []int) *Case {
	top := b.top
	c := &Case{
		at: at, Timeout: top["timeout"].duration(0), Model: top["model"].text(""), GPUs: top["gpus"].texts(),
		Marks: top["marks"].texts(), Metrics: top["metrics"].text(""),
	}
	var pairs []string
	for i, p := range params {
		value := p.Values[at[i]]
		c.values, pairs = append(c.values, value), append(pairs, p.Name+"="+value)
		c.Env = append(c.Env, "SCOPE_PARAM_"+strings.ToUpper(strings.ReplaceAll(p.Name, "-", "_"))+"="+value)
	}
	c.Name = folderName(pairs)
	b.readCommand(c)
	if f := top["memory_limit"]; f.given() {
		var err error
		c.MemoryLimit, err = text.ParseSize(f.text(""))
		if f.check(err); c.Command == nil {
			f.fail("needs a command to watch")
		} else if c.MemoryLimit < 1e6 {
			f.fail("needs a unit, as in 8GiB")
		}
	}
	if c.Model != "" {
		top["model"].check(b.once("model "+c.Model, func() error { _, err := modelfile.Files(c.Model); return err }))
	}
	if c.GPUs != nil {
		top["gpus"].check(b.once(fmt.Sprint("gpus ", c.GPUs), func() error {
			set, err := gpu.Open(gpu.Options{Choose: c.GPUs})
			set.Close()
			return err
		}))
	}
	if c.Metrics != "" {
		checkURL(top["metrics"], c.Metrics)
	}
	var prompts string
	if top["server"].node != nil || top["load"].node != nil {
		b.readServer(c)
		prompts = b.readLoad(c)
	} else if c.Command == nil {
		top["command"].fail("is missing: a spec needs a command, or the url of a server that is up")
	}
	b.readWindow(c)
	c.digest = digest(append(c.identity(), prompts...))
	return c
}

// identity leaves out time limits, which change nothing for a run that finished.
func (c Case) identity() []byte {
	if c.Timeout = 0; c.Server != nil {
		server, l := *c.Server, *c.Load
		server.ReadyTimeout, l.Timeout, c.Server, c.Load = 0, 0, &server, &l
	}
	data, _ := yaml.Marshal(c) // its fields all marshal
	return data
}

func digest(data []byte) string {
	h := fnv.New64a()
	h.Write(data)
	return fmt.Sprintf("%016x", h.Sum64())
}

var unsafeInName = regexp.MustCompile(`[^\w=,.+-]+|\.$`)

// folderName adds a digest to a name that it had to change, so that names stay distinct.
func folderName(pairs []string) string {
	const longest = 120
	name := cmp.Or(strings.Join(pairs, ","), "case")
	safe := unsafeInName.ReplaceAllString(name, "_")
	if safe == name && len(name) <= longest && strings.Count(name, "=") == len(pairs) {
		return name
	}
	return safe[:min(len(safe), longest)] + "-" + digest([]byte(strings.Join(pairs, "\x00")))[8:]
}

func (b *builder) readCommand(c *Case) {
	f := b.top["command"]
	if f.given() && f.node.Kind != yaml.SequenceNode {
		f.fail("must be a list, such as [python3, bench.py, \"{batch}\"]: it does not go through a shell")
	}
	names, env := b.top["env"].entries()
	if c.Command = f.texts(); c.Command != nil {
		if path, ok := env["PATH"]; ok && filepath.Base(c.Command[0]) == c.Command[0] {
			c.Command[0] = findIn(path, c.Command[0])
		}
		f.check(b.once("program "+c.Command[0], func() error { _, err := exec.LookPath(c.Command[0]); return err }))
	}
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			env[name].fail("is not a variable's name")
		}
		c.Env = append(c.Env, name+"="+env[name].text(""))
	}
	for _, s := range c.Marks {
		mark, err := procprofile.ParseMark(s)
		b.top["marks"].check(err)
		c.marks = append(c.marks, mark)
	}
}

// findIn looks for a program on the case's own PATH, as a shell would.
func findIn(path field, name string) string {
	for _, dir := range filepath.SplitList(path.text("")) {
		if file, err := filepath.Abs(filepath.Join(dir, name)); err == nil {
			if found, err := exec.LookPath(file); err == nil {
				return found
			}
		}
	}
	path.fail("has no %s; variables such as $PATH are not expanded", name)
	return name
}
