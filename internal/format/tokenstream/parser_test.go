package tokenstream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
)

// A digest is what must not depend on how a body is cut into pieces.
type digest struct {
	facts           reply.Facts
	model, failure  string
	events, skipped int
	waiting         string
}

// digestOf parses the pieces, and tells no timer until the end.
func digestOf(pieces []string) digest {
	p := &Parser{}
	for _, piece := range pieces {
		p.Feed([]byte(piece))
	}
	p.Finish()
	var log chunkLog
	p.Tell(&log)
	r := result{Parser: p, chunks: log.chunks}
	return digest{p.Facts(), p.Model, r.failure(End{}), p.Events, p.Skipped, r.tokens()}
}

func TestFramings(t *testing.T) {
	token := content("a")
	line := `{"model":"m","response":"a","done":false}`
	part := `{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`
	frame := fakestream.EventFrame("contentBlockDelta", `{"delta":{"text":"a"}}`)
	chunk := func(base64 string) string { return fakestream.EventFrame("chunk", `{"bytes":"`+base64+`"}`) }

	cases := map[string]struct {
		body    string
		tokens  string
		skipped int
	}{
		"every rule of server-sent events": {
			"\uFEFF: hi\r\rdata:" + token + "\r\n\r\nid: 1\r\ndata: {\"choices\":\r\ndata: [{\"text\":\"b\"}]}\n\ndata: " + token, "a3", 0,
		},
		"malformed events":          {sse(token, `{"choices":[{"delta`, `oops`, token+"x", token), "a2", 3},
		"text that looks like JSON": {sse(content(`\"}],"error":{"a":1}}`)), "a1", 0},
		"an escape in a key":        {sse(`{"choices":[{"t\u0065xt":"a"}]}`), "a1", 0},
		"deep nesting":              {sse(`{"choices":[{"logprobs":` + strings.Repeat(`[{"text":`, 50) + `"x"` + strings.Repeat("}]", 50) + `,"text":"a"}]}`), "a1", 0},
		"JSON Lines":                {line + "\r\n\n{\"mod\n" + line + "\n" + line, "a3", 1},
		"an array":                  {"[\n" + part + "\n,\r\n" + part + "\n]" + part, "a2", 0},
		"Amazon's frames":           {frame + fakestream.EventFrame("newKind", `{"a":1}`) + fakestream.EventFrame("empty", "") + frame, "a2", 0},
		"a malformed payload":       {frame + fakestream.EventFrame("contentBlockDelta", `{"delta`) + frame, "a2", 1},
		"a damaged prelude":         {frame + "\x00\x00\x01" + frame[3:] + frame, "a1", 1},
		// The first is {"outputText":"???"}, whose base64 has a slash.
		"events in base64": {chunk(`eyJvdXRwdXRUZXh0IjoiPz8\/In0=`) + chunk("!!!!"), "a1", 1},
	}
	for name, c := range cases {
		for _, size := range []int{1, 2, 7, len(c.body)} {
			got := digestOf(cut(c.body, size))
			what := fmt.Sprintf("%s, in pieces of %d", name, size)
			equal(t, what+": tokens", got.waiting, c.tokens)
			equal(t, what+": malformed events", got.skipped, c.skipped)
		}
	}
}

func TestDeclaredLines(t *testing.T) {
	p := Parser{Lines: true}
	p.Feed([]byte("{\"cho\n" + content("a") + "\n"))
	equal(t, "malformed lines", p.Skipped, 1)
	equal(t, "tokens are waiting", p.Waiting(), true)
	p.Tell(nil)
	equal(t, "tokens are waiting after Tell", p.Waiting(), false)
}

func TestTheFirstNamesAreKept(t *testing.T) {
	r := parseEvents(`{"id":"","model":""}`, `{"id":"a","model":"org\/m\u00e9\ud83d\ude00\t\"\\"}`, `{"id":"b","model":"other"}`)
	equal(t, "ID", r.Facts().ID, "a")
	equal(t, "model", r.Model, "org/mé😀\t\"\\")
}

func TestModelFinder(t *testing.T) {
	var finder ModelFinder
	for _, piece := range cut(`{"messages":[{"model":"inner","content":"\"model\":\"x\""}],"model":"a\/b","stream":true}`, 3) {
		testenv.Must(finder.Write([]byte(piece)))
	}
	equal(t, "model", finder.Model(), "a/b")
}

func TestMemoryIsBounded(t *testing.T) {
	testenv.NoRace(t)
	const size = 2 << 20
	var manyChoices strings.Builder
	for i := range 20 * maxChoices {
		manyChoices.WriteString(sse(fmt.Sprintf(`{"choices":[{"index":%d,"text":"a"}]}`, i)))
	}
	usage := `"usage":{"prompt_tokens":3}}`
	bodies := map[string]string{
		"long text":    sse(`{"choices":[{"text":"` + strings.Repeat("a", size) + `"}],` + usage),
		"a long name":  sse(`{"model":"` + strings.Repeat("a", size) + `",` + usage),
		"many values":  sse(`{"choices":[` + strings.Repeat(`{"text":"a"},`, size/13) + `{}],` + usage),
		"many choices": manyChoices.String() + sse("{"+usage),
	}
	for name, body := range bodies {
		data := []byte(body)
		before := testenv.LiveHeap()
		var p Parser
		p.Feed(data)
		if grown := testenv.LiveHeap() - before; grown > size/2 {
			t.Errorf("%s: the parser holds %d bytes", name, grown)
		}
		equal(t, name+": the usage after it", p.Facts().Prompt, 3)
		equal(t, name+": too many choices", len(p.choices) > maxChoices, false)
		runtime.KeepAlive(data)
	}
}

func TestAnEventAllocatesNothing(t *testing.T) {
	event := []byte(sse(`{"id":"a","model":"m","choices":[{"index":0,"delta":{"content":"caf\u00e9"}}],"usage":{"total_tokens":7}}`))
	var p Parser
	equal(t, "allocations", testing.AllocsPerRun(100, func() { p.Feed(event) }), 0)
}

func FuzzPiecesMakeNoDifference(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob("../../../scopehttp/testdata/*.http")) {
		response := strings.ReplaceAll(string(testenv.Must(os.ReadFile(path))), "\r\n", "\n")
		_, body, _ := strings.Cut(response, "\n\n")
		f.Add(body, uint8(len(body)))
	}
	for _, s := range samples {
		f.Add(sse(s.events...), uint8(3))
	}
	short := fakestream.Reply{Prompt: 3, Deltas: []fakestream.Delta{{Text: "a", Tokens: 1}, {Text: " b c", Tokens: 2}}}
	for _, format := range fakestream.Formats {
		var body strings.Builder
		for _, write := range format.Encode(short) {
			body.WriteString(write.Data)
		}
		f.Add(body.String(), uint8(5))
	}
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		whole := digestOf([]string{body})
		equal(t, "in pieces", digestOf(cut(body, int(size)+1)), whole)
		facts := whole.facts
		if facts.Cached > facts.Prompt || facts.Reasoning > facts.Output || min(facts.Cached, facts.Reasoning) < 0 {
			t.Errorf("the counts contradict each other: %+v", facts)
		}
	})
}

// encoding/json is the oracle for escapes.
func FuzzStrings(f *testing.F) {
	f.Add(`\"}],"error":{"a":1}}` + "\n\n<é😀\u2028>")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("encoding/json would change it")
		}
		text = "x" + text
		quoted := string(testenv.Must(json.Marshal(text)))
		r := parse(cut(sse(`{"model":`+quoted+`,"choices":[{"text":`+quoted+`}],"usage":{"prompt_tokens":3}}`, "[DONE]"), 3)...)
		equal(t, "model", r.Model, text[:min(len(text), maxName)])
		equal(t, "chunks", fmt.Sprint(r.chunks), fmt.Sprint([]reply.Chunk{{Answer: 1, Bytes: len(text)}}))
		equal(t, "prompt", r.Facts().Prompt, 3)
		equal(t, "failure", r.failure(End{}), "")
	})
}
