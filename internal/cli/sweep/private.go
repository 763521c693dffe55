package sweep

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/format/cmdline"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/store"
)

// This file keeps a spec's keys and prompts out of the sweep's files.

var (
	// count is a value that can be neither a prompt nor a key worth the name.
	count = regexp.MustCompile(`^\d{0,4}$`)
	// prose has three words, or a run of letters in a script that needs no spaces.
	prose = regexp.MustCompile(`\S+\s+\S+\s+\S|[^\x00-\x7f]{4}`)
	// longRun is longer than a word, or than a part of a model's name.
	longRun = regexp.MustCompile(`[A-Za-z0-9+]{20}|[A-Z]\d+[a-z][A-Za-z\d]{8}|[a-z]\d+[A-Z][A-Za-z\d]{8}`)
)

// flagsOfCredentials often take a key or a prompt, although their names do not say so.
var flagsOfCredentials = []string{"-p", "-k", "-u", "--user", "-H", "--header"}

// chooseLabels decides what stands for each value in folders' names, tables and
// plots. A grid's values are there to be shown, so most stand for themselves. One
// that may be a key or a prompt becomes "hidden-N", after its place in the list.
func (p *Param) chooseLabels(command, env field) {
	flags := p.privateFlags(command, env)
	for i, value := range p.Values {
		label := value
		if isPrivate(value, flags) {
			label = "hidden-" + strconv.Itoa(i+1)
			for slices.Contains(p.Values, label) {
				label += "x"
			}
		}
		p.labels = append(p.labels, label)
	}
}

// privateFlags returns the names under which the parameter is passed on, and which
// suggest a key or a prompt. Each is written as a flag.
func (p *Param) privateFlags(command, env field) []string {
	placeholder := "{" + p.Name + "}"
	flags := []string{"--" + p.Name}
	previous := ""
	for _, item := range command.items() {
		if before, _, found := strings.Cut(item.raw(), placeholder); found {
			flags = append(flags, previous, strings.TrimSuffix(before, "="))
		}
		previous = item.raw()
	}
	_, variables := env.entries()
	for name, value := range variables {
		if strings.Contains(value.raw(), placeholder) {
			flags = append(flags, "--"+name)
		}
	}
	return slices.DeleteFunc(flags, func(flag string) bool {
		return !mask.Secret(flag) && !mask.Prompt(flag) && !slices.Contains(flagsOfCredentials, flag)
	})
}

func isPrivate(value string, privateFlags []string) bool {
	if count.MatchString(value) {
		return false
	}
	if slices.ContainsFunc(privateFlags, mask.Secret) {
		return true
	}
	if _, err := os.Stat(value); err == nil {
		return false
	}
	switch {
	case len(privateFlags) > 0:
		return !survives([]string{value})
	case mask.Text(value) != value, longRun.MatchString(value):
		return true
	case strings.HasPrefix(value, "-"): // A few flags are not prose.
		return prose.MatchString(value) && !survives(strings.Fields(value))
	}
	return prose.MatchString(value)
}

// survives reports whether arguments would be stored whole in any command line.
func survives(args []string) bool {
	line := append([]string{"program"}, args...)
	return slices.Equal(cmdline.Mask(line, ""), line)
}

// writeResolved stores every case as it is run, without what may be private.
func (s *Spec) writeResolved(path string) error {
	resolved := Spec{Repeats: s.Repeats}
	for _, p := range s.Params {
		p.Values = p.labels
		resolved.Params = append(resolved.Params, p)
	}
	for _, c := range s.Cases {
		resolved.Cases = append(resolved.Cases, c.masked())
	}
	data, err := yaml.Marshal(resolved)
	if err != nil {
		return err
	}
	return store.WriteFile(path, data)
}

func (c Case) masked() *Case {
	c.Command = keepingPlaceholders(c.Command, func(args []string) []string { return cmdline.Mask(args, "") })
	c.Env = keepingPlaceholders(c.Env, cmdline.MaskEnv)
	c.Metrics = maskURL(c.Metrics)
	c.Marks = maskEach(c.Marks)
	if c.Server != nil {
		server := *c.Server
		server.URL = maskURL(server.URL)
		server.Ready = mask.Route(server.Ready)
		c.Server = &server
	}
	if c.Load != nil {
		load := *c.Load
		load.Model = mask.Text(load.Model)
		c.Load = &load
	}
	return &c
}

func maskURL(address string) string { return keepingPlaceholders([]string{address}, maskEach)[0] }

func maskEach(texts []string) (masked []string) {
	for _, s := range texts {
		masked = append(masked, mask.Text(s))
	}
	return masked
}

// keepingPlaceholders masks words as they will be once {port} and {dir} are filled
// in, and puts those back where they survive.
func keepingPlaceholders(words []string, maskAll func([]string) []string) []string {
	const somePort = "65535"
	fill := strings.NewReplacer(portMark, somePort, dirMark, ".")
	var filled []string
	for _, word := range words {
		filled = append(filled, fill.Replace(word))
	}
	masked := maskAll(filled)
	for i := range min(len(masked), len(words)) {
		if masked[i] == filled[i] {
			masked[i] = words[i]
		} else if strings.Contains(words[i], portMark) {
			masked[i] = strings.ReplaceAll(masked[i], somePort, portMark)
		}
	}
	return masked
}
