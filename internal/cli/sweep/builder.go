package sweep

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/gpu"
	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/text"
)

// A builder makes cases from a spec's top-level fields. A mistake is reported
// through the field that holds it.
type builder struct {
	top map[string]field
	// checked and prompts remember what was looked at, since thousands of cases may
	// name the same file.
	checked map[string]error
	prompts map[string]promptFile
}

func newBuilder(top map[string]field) *builder {
	return &builder{top: top, checked: map[string]error{}, prompts: map[string]promptFile{}}
}

// checkOnce returns what check returned the first time for that key.
func (b *builder) checkOnce(key string, check func() error) error {
	if _, done := b.checked[key]; !done {
		b.checked[key] = check()
	}
	return b.checked[key]
}

// build makes the case at a position in the grid.
func (b *builder) build(params []Param, position []int) *Case {
	c := &Case{position: position, Timeout: b.top["timeout"].duration(0)}
	c.takeValues(params)
	b.readCommand(c)
	b.readMemoryLimit(c)
	b.readModel(c)
	b.readGPUs(c)
	b.readMetrics(c)
	var promptsDigest string
	// Either key alone, even with nothing under it, makes the case a server's.
	if b.top["server"].node != nil || b.top["load"].node != nil {
		b.readServer(c)
		promptsDigest = b.readLoad(c)
	} else if c.Command == nil {
		b.top["command"].fail("is missing: a spec needs a command, or the url of a server that is up")
	}
	b.readWindow(c)
	c.digest = digest(append(c.identity(), promptsDigest...))
	return c
}

// takeValues names the case after its values, and passes them on in the environment.
func (c *Case) takeValues(params []Param) {
	var typed, shown []string
	for i, p := range params {
		value := p.Values[c.position[i]]
		label := p.labels[c.position[i]]
		typed = append(typed, p.Name+"="+value)
		shown = append(shown, p.Name+"="+label)
		c.labels = append(c.labels, label)
		variable := "SCOPE_PARAM_" + strings.ToUpper(strings.ReplaceAll(p.Name, "-", "_"))
		c.Env = append(c.Env, variable+"="+value)
	}
	c.Name = folderName(shown)
	c.typedName = folderName(typed)
}

func (b *builder) readCommand(c *Case) {
	f := b.top["command"]
	if f.given() && f.node.Kind != yaml.SequenceNode {
		f.fail("must be a list, such as [python3, bench.py, \"{batch}\"]: it does not go through a shell")
	}
	names, env := b.top["env"].entries()
	c.Command = f.texts()
	if c.Command != nil {
		isBareName := filepath.Base(c.Command[0]) == c.Command[0]
		if path, ok := env["PATH"]; ok && isBareName {
			c.Command[0] = findIn(path, c.Command[0])
		}
		f.check(b.checkOnce("program "+c.Command[0], func() error {
			_, err := exec.LookPath(c.Command[0])
			return err
		}))
	}
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			env[name].fail("is not a variable's name")
		}
		c.Env = append(c.Env, name+"="+env[name].text(""))
	}
	c.Marks = b.top["marks"].texts()
	for _, typed := range c.Marks {
		mark, err := procprofile.ParseMark(typed)
		b.top["marks"].check(err)
		c.marks = append(c.marks, mark)
	}
}

// findIn looks for a program on the case's own PATH, as a shell would.
func findIn(path field, name string) string {
	for _, dir := range filepath.SplitList(path.text("")) {
		file, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if found, err := exec.LookPath(file); err == nil {
			return found
		}
	}
	path.fail("has no %s; variables such as $PATH are not expanded", name)
	return name
}

func (b *builder) readMemoryLimit(c *Case) {
	f := b.top["memory_limit"]
	if !f.given() {
		return
	}
	limit, err := text.ParseSize(f.text(""))
	switch {
	case err != nil:
		f.check(err)
	case c.Command == nil:
		f.fail("needs a command to watch")
	case limit < 1e6:
		f.fail("needs a unit, as in 8GiB")
	}
	c.MemoryLimit = limit
}

func (b *builder) readModel(c *Case) {
	f := b.top["model"]
	c.Model = f.text("")
	if c.Model == "" {
		return
	}
	f.check(b.checkOnce("model "+c.Model, func() error {
		_, err := modelfile.Files(c.Model)
		return err
	}))
}

func (b *builder) readGPUs(c *Case) {
	f := b.top["gpus"]
	c.GPUs = f.texts()
	if c.GPUs == nil {
		return
	}
	f.check(b.checkOnce(fmt.Sprint("gpus ", c.GPUs), func() error {
		cards, err := gpu.Open(gpu.Options{Choose: c.GPUs})
		cards.Close()
		return err
	}))
}

func (b *builder) readMetrics(c *Case) {
	c.Metrics = b.top["metrics"].text("")
	if c.Metrics != "" {
		checkURL(b.top["metrics"], c.Metrics)
	}
	c.MetricsKeyVariable = b.top["metrics_key_env"].variable()
}
