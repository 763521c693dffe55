package sweep

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/session"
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
	c.Server = &Server{
		URL:   apiPath.ReplaceAllString(f["url"].text("http://127.0.0.1:"+portMark), ""),
		Ready: "/" + strings.TrimPrefix(f["ready"].text("/health"), "/"), PID: f["pid"].integer(0, 1, 1<<31-1),
	}
	checkURL(f["url"], c.Server.URL)
	toldPort := slices.ContainsFunc(slices.Concat(c.Command, c.Env), func(s string) bool { return strings.Contains(s, portMark) })
	if strings.Contains(c.Server.URL, portMark) && (c.Command == nil || !toldPort) {
		f["url"].fail("give the server's address, or pass {port} to its command")
	}
	if c.Server.ReadyTimeout = f["ready_timeout"].duration(10 * time.Minute); c.Command == nil {
		c.Server.ReadyTimeout = f["ready_timeout"].duration(5 * time.Second)
	} else if f["pid"].given() {
		f["pid"].fail("is for a server that is already up, not for a command")
	}
}

// readLoad returns the digest of its prompts.
func (b *builder) readLoad(c *Case) string {
	const maxTokens = 10_000_000
	f := b.top["load"].section("concurrency", "rate", "prompt_tokens", "prompts", "output_tokens", "ignore_eos", "api", "model", "api_key_env", "timeout")
	l := &loadgen.Config{
		API: f["api"].oneOf("chat", "completions"), Model: f["model"].text(""), KeyVariable: f["api_key_env"].text(""),
		Concurrency: f["concurrency"].integer(1, 1, loadgen.MaxOpen), PromptTokens: f["prompt_tokens"].integer(128, 1, maxTokens),
		PromptFile: f["prompts"].text(""), OutputTokens: f["output_tokens"].integer(64, 1, maxTokens),
		IgnoreEOS: f["ignore_eos"].oneOf("true", "false") == "true", Timeout: f["timeout"].duration(10 * time.Minute),
	}
	if c.Load = l; f["rate"].given() {
		l.Rate, _ = strconv.ParseFloat(f["rate"].text(""), 64)
		if l.Concurrency = 0; !(l.Rate >= 1e-3 && l.Rate <= 1e5) {
			f["rate"].fail("must be requests a second, from 0.001 to 100000, not %.40q", f["rate"].text(""))
		} else if f["concurrency"].given() {
			f["rate"].fail("cannot go with concurrency: choose one")
		}
	}
	if l.KeyVariable != "" && os.Getenv(l.KeyVariable) == "" {
		f["api_key_env"].fail("must name a variable that is set")
	}
	if !f["prompts"].given() {
		return ""
	}
	file := b.promptFile(l.PromptFile)
	l.Prompts, l.PromptTokens = file.prompts, 0
	if f["prompts"].check(file.err); f["prompt_tokens"].given() {
		f["prompts"].fail("cannot go with prompt_tokens: choose one")
	}
	if l.API != "chat" && slices.ContainsFunc(l.Prompts, func(p loadgen.Prompt) bool { return p.Text == "" }) {
		f["prompts"].fail("has messages, which need api: chat")
	}
	return file.digest
}

func (b *builder) promptFile(path string) promptFile {
	file, ok := b.prompts[path]
	if !ok {
		file.prompts, file.err = loadgen.ReadPrompts(path)
		data, _ := json.Marshal(file.prompts) // they were parsed from JSON
		file.digest = digest(data)
		b.prompts[path] = file
	}
	return file
}

func (b *builder) readWindow(c *Case) {
	const most = 100_000_000
	f := b.top["window"].section("skip", "measure", "group")
	if c.Load != nil {
		streams := max(c.Load.Concurrency, 1)
		c.Window = &session.Window{Skip: f["skip"].integer(streams, 0, most), Measure: f["measure"].integer(max(4*streams, 16), 1, most)}
		if f["group"].given() {
			f["group"].fail("is for a command's phases: a server's steps are its requests")
		} else if c.Window.Measure < streams {
			f["measure"].fail("must be at least the concurrency, %d", streams)
		}
	} else if b.top["window"].given() {
		c.Window = &session.Window{Group: f["group"].text(""), Skip: f["skip"].integer(0, 0, most), Measure: f["measure"].integer(0, 1, most)}
		if !f["measure"].given() {
			f["measure"].fail("is missing")
		}
	}
}
