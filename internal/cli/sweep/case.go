package sweep

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/session"
)

// These placeholders stay in a case until it runs.
const (
	portMark = "{port}"
	dirMark  = "{dir}"
)

// A Case is one point of the grid.
//
// Its digest is taken from its YAML. So a new field needs omitempty, or every
// stored result would seem to be of another case.
type Case struct {
	// Name is also its folder's.
	Name               string          `yaml:"name"`
	Command            []string        `yaml:"command,flow,omitempty"`
	Env                []string        `yaml:"env,omitempty"`
	Timeout            time.Duration   `yaml:"timeout,omitempty"`
	MemoryLimit        int64           `yaml:"memory_limit,omitempty"`
	Model              string          `yaml:"model,omitempty"`
	GPUs               []string        `yaml:"gpus,flow,omitempty"`
	Marks              []string        `yaml:"marks,omitempty"`
	Metrics            string          `yaml:"metrics,omitempty"`
	MetricsKeyVariable string          `yaml:"metrics_key_env,omitempty"`
	Server             *Server         `yaml:"server,omitempty"`
	Load               *loadgen.Config `yaml:"load,omitempty"`
	Window             *session.Window `yaml:"window,omitempty"`

	position []int    // the index of its value for each parameter
	labels   []string // what is shown for those values
	// typedName is made of the values themselves. It differs from Name only if one of them is hidden.
	typedName string
	marks     []procprofile.Mark
	// digest tells whether a stored result is of this very case.
	digest string
}

// A Server is where a load goes.
type Server struct {
	URL string `yaml:"url"`
	// Ready is the path that answers with 200 once the server can take requests.
	Ready        string        `yaml:"ready"`
	ReadyTimeout time.Duration `yaml:"ready_timeout"`
	// PID, if not 0, is the process of a server that is already up.
	PID int `yaml:"pid,omitempty"`
}

// identity is all that could change the case's result. It leaves out time limits,
// which change nothing for a run that finished.
func (c Case) identity() []byte {
	c.Name = c.typedName
	c.Timeout = 0
	if c.Server != nil {
		server := *c.Server
		server.ReadyTimeout = 0
		c.Server = &server
	}
	if c.Load != nil {
		load := *c.Load
		load.Timeout = 0
		c.Load = &load
	}
	data, _ := yaml.Marshal(c) // Its fields all marshal.
	return data
}

func digest(data []byte) string {
	h := fnv.New64a()
	h.Write(data)
	return fmt.Sprintf("%016x", h.Sum64())
}

// unsafeInName matches what some file system or shell would take amiss.
var unsafeInName = regexp.MustCompile(`[^\w=,.+-]+|\.$`)

// folderName joins pairs of the form name=value. If it has to change them, it adds
// a digest, so that names stay distinct.
func folderName(pairs []string) string {
	const longest = 120
	if len(pairs) == 0 {
		return "case"
	}
	name := strings.Join(pairs, ",")
	safe := unsafeInName.ReplaceAllString(name, "_")
	// With an "=" in a value, two cases could join to the same name.
	if safe == name && len(name) <= longest && strings.Count(name, "=") == len(pairs) {
		return name
	}
	shortDigest := digest([]byte(strings.Join(pairs, "\x00")))[8:]
	return safe[:min(len(safe), longest)] + "-" + shortDigest
}
