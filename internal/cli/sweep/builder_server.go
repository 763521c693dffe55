package sweep

import (
	"encoding/json"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/session"
)

const (
	maxTokens = 10_000_000
	maxSteps  = 100_000_000
)

// apiPath is what people paste after a server's address.
var apiPath = regexp.MustCompile(`(/v1(/chat)?(/completions)?)?/*$`)

func checkURL(f field, address string) {
	u, err := url.Parse(strings.ReplaceAll(address, portMark, "1"))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		f.fail("must be a URL such as http://127.0.0.1:8000, not %.80q", address)
	}
}

func (b *builder) readServer(c *Case) {
	f := b.top["server"].section("url", "ready", "ready_timeout", "pid")
	// A server that the sweep starts must first load its model.
	patience := 10 * time.Minute
	if c.Command == nil {
		patience = 5 * time.Second
	}
	c.Server = &Server{
		URL:          apiPath.ReplaceAllString(f["url"].text("http://127.0.0.1:"+portMark), ""),
		Ready:        "/" + strings.TrimPrefix(f["ready"].text("/health"), "/"),
		ReadyTimeout: f["ready_timeout"].duration(patience),
		PID:          f["pid"].integer(0, 1, math.MaxInt32),
	}
	checkURL(f["url"], c.Server.URL)
	hasPort := func(s string) bool { return strings.Contains(s, portMark) }
	commandGetsPort := c.Command != nil && slices.ContainsFunc(slices.Concat(c.Command, c.Env), hasPort)
	if hasPort(c.Server.URL) && !commandGetsPort {
		f["url"].fail("give the server's address, or pass {port} to its command")
	}
	if c.Command != nil && f["pid"].given() {
		f["pid"].fail("is for a server that is already up, not for a command")
	}
}

// readLoad returns the digest of the load's prompts, if they come from a file.
func (b *builder) readLoad(c *Case) (promptsDigest string) {
	f := b.top["load"].section("concurrency", "rate", "prompt_tokens", "prompts", "output_tokens", "ignore_eos",
		"api", "model", "api_key_env", "timeout")
	c.Load = &loadgen.Config{
		API:          f["api"].oneOf("chat", "completions"),
		Model:        f["model"].text(""),
		KeyVariable:  f["api_key_env"].variable(),
		Concurrency:  f["concurrency"].integer(1, 1, loadgen.MaxOpen),
		PromptTokens: f["prompt_tokens"].integer(128, 1, maxTokens),
		PromptFile:   f["prompts"].text(""),
		OutputTokens: f["output_tokens"].integer(64, 1, maxTokens),
		IgnoreEOS:    f["ignore_eos"].oneOf("true", "false") == "true",
		Timeout:      f["timeout"].duration(10 * time.Minute),
	}
	if f["rate"].given() {
		c.Load.Rate = readRate(f["rate"])
		c.Load.Concurrency = 0
		if f["concurrency"].given() {
			f["rate"].fail("cannot go with concurrency: choose one")
		}
	}
	if !f["prompts"].given() {
		return ""
	}
	file := b.promptFile(c.Load.PromptFile)
	f["prompts"].check(file.err)
	c.Load.Prompts = file.prompts
	c.Load.PromptTokens = 0
	if f["prompt_tokens"].given() {
		f["prompts"].fail("cannot go with prompt_tokens: choose one")
	}
	hasMessages := slices.ContainsFunc(file.prompts, func(p loadgen.Prompt) bool { return p.Text == "" })
	if hasMessages && c.Load.API != "chat" {
		f["prompts"].fail("has messages, which need api: chat")
	}
	return file.digest
}

func readRate(f field) float64 {
	rate, _ := strconv.ParseFloat(f.text(""), 64) // An error gives 0.
	if !(rate >= 1e-3 && rate <= 1e5) {           // It is written so that NaN fails.
		f.fail("must be requests a second, from 0.001 to 100000, not %.40q", f.text(""))
	}
	return rate
}

// A promptFile is the outcome of reading one.
type promptFile struct {
	prompts []loadgen.Prompt
	digest  string
	err     error
}

func (b *builder) promptFile(path string) promptFile {
	if file, done := b.prompts[path]; done {
		return file
	}
	prompts, err := loadgen.ReadPrompts(path)
	data, _ := json.Marshal(prompts) // They were parsed from JSON.
	b.prompts[path] = promptFile{prompts: prompts, digest: digest(data), err: err}
	return b.prompts[path]
}

// readWindow reads which steps are measured. A server's steps are its requests,
// and it always has a window. A command's are its phases.
func (b *builder) readWindow(c *Case) {
	f := b.top["window"].section("skip", "measure", "group")
	switch {
	case c.Load != nil:
		streams := max(c.Load.Concurrency, 1)
		c.Window = &session.Window{
			Skip:    f["skip"].integer(streams, 0, maxSteps),
			Measure: f["measure"].integer(max(4*streams, 16), 1, maxSteps),
		}
		if f["group"].given() {
			f["group"].fail("is for a command's phases: a server's steps are its requests")
		}
		if c.Window.Measure < streams {
			f["measure"].fail("must be at least the concurrency, %d", streams)
		}
	case b.top["window"].given():
		c.Window = &session.Window{
			Group:   f["group"].text(""),
			Skip:    f["skip"].integer(0, 0, maxSteps),
			Measure: f["measure"].integer(0, 1, maxSteps),
		}
		if !f["measure"].given() {
			f["measure"].fail("is missing")
		}
	}
}
