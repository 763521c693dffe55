package session

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/sampler"
)

// The defaults, and the range of the rates.
const (
	DefaultFastHz    = 50
	DefaultSlowHz    = 2
	DefaultDiskLimit = 256 << 20
	MinHz            = 0.01
	MaxHz            = 1000

	minDiskLimit = 1 << 20
	maxLabel     = 256
	maxBandwidth = 1e18
)

// Config describes a profile.
type Config struct {
	// Dir is where the run's files go.
	Dir string
	// Label names the run.
	Label string
	// Command is the command line, before it is masked.
	Command []string
	// CommandDir is where the command's relative paths lie, if not in the working directory.
	CommandDir string
	Sampler    sampler.Config
	// DiskLimit caps the bytes of the recording and its history.
	DiskLimit int64
	// Model names the model's file or folder.
	Model string
	// TTFTLimit and TPOTLimit define goodput.
	TTFTLimit, TPOTLimit time.Duration
	// Window, unless it is nil, is the steps to measure.
	Window *Window
	// FlushEvery is how often records reach the disk, at the least.
	FlushEvery time.Duration
	// Rules begins with the built-in rules, and the program's own follow.
	Rules []diagnose.Rule
	// Silenced names the rules that are not to be asked.
	Silenced []string
	// OnRequest holds the hooks that hear of each request.
	OnRequest []func(profile.Request)
	// Hotspots takes a Go CPU profile.
	Hotspots bool
	// Single keeps Dir as it is, even if a launcher started the process as one of several ranks.
	Single bool
	// Quiet keeps problems out of log/slog, for a caller that reports them itself.
	Quiet bool
	// Files, unless it is nil, takes the place of the directory.
	Files store.Files

	worldSize int
}

// A Window is the steps to measure: phases of Group, or else requests.
type Window struct {
	Group         string `yaml:"group,omitempty"`
	Skip, Measure int
}

// NewConfig returns the defaults for a profile of this process.
func NewConfig(dir string) Config {
	return Config{
		Dir:        dir,
		Command:    os.Args,
		Sampler:    sampler.Config{FastHz: DefaultFastHz, SlowHz: DefaultSlowHz},
		DiskLimit:  DefaultDiskLimit,
		FlushEvery: time.Second,
		Rules:      diagnose.Rules(),
	}
}

// splitRules returns the rules that are not silenced: scope's own, and those that
// the program has added after them.
func (c *Config) splitRules() (builtIn, own []diagnose.Rule) {
	n := min(len(diagnose.Rules()), len(c.Rules))
	return diagnose.Without(c.Rules[:n], c.Silenced...), diagnose.Without(c.Rules[n:], c.Silenced...)
}

// normalize replaces the values that are out of range, and returns a note for each.
// Each range is tested in a way that NaN fails too.
func (c *Config) normalize() (notes []string) {
	rate := func(name string, hz *float64, usual float64) {
		if !(*hz >= MinHz && *hz <= MaxHz) {
			notes = append(notes, fmt.Sprintf("the %s rate must be from %v to %v Hz, not %v; %v is used", name, MinHz, MaxHz, *hz, usual))
			*hz = usual
		}
	}
	rate("fast", &c.Sampler.FastHz, DefaultFastHz)
	rate("slow", &c.Sampler.SlowHz, DefaultSlowHz)
	c.Sampler.SlowHz = min(c.Sampler.SlowHz, c.Sampler.FastHz)
	if c.DiskLimit < minDiskLimit {
		notes = append(notes, fmt.Sprintf("the disk limit must be at least 1 MiB, not %d bytes; 1 MiB is used", c.DiskLimit))
		c.DiskLimit = minDiskLimit
	}
	if b := c.Sampler.Bandwidth; !(b >= 0 && b < maxBandwidth) {
		notes = append(notes, fmt.Sprintf("a memory bandwidth of %v bytes a second is not possible, and is ignored", b))
		c.Sampler.Bandwidth = 0
	}
	for _, id := range c.Silenced {
		if !slices.ContainsFunc(c.Rules, func(r diagnose.Rule) bool { return r.ID == id }) {
			notes = append(notes, fmt.Sprintf("there is no rule %.64q to silence", id))
		}
	}
	c.Label = text.Clip(c.Label, maxLabel)
	if c.Files == nil {
		if !c.Single {
			c.Dir, c.worldSize = rankDir(c.Dir)
		}
		c.Files = store.OnDisk(c.Dir)
	}
	return notes
}
