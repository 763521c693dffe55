package tokenstream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

type result struct {
	Response
	Arrival
}

func parse(body string, piece int) (r result) {
	var p Parser
	add := func(a Arrival) { r.Answer, r.Other = r.Answer+a.Answer, r.Other+a.Other }
	for ; body != ""; body = body[min(piece, len(body)):] {
		add(p.Feed([]byte(body[:min(piece, len(body))])))
	}
	add(p.Finish())
	r.Response = p.Response
	return r
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func TestShapes(t *testing.T) {
	const token = `{"choices":[{"delta":{"content":"a"}}]}`
	// Answer tokens, other tokens, the engine's two counts, complete, failed, skipped.
	for body, want := range map[string]string{
		"\uFEFF: hi\r\rdata:" + token + "\r\n\r\nid: 1\ndata: {\"choices\":\ndata: [{\"text\":\"b\"}]}\n\ndata: [DONE]":                                                                 "2 0 0 0 true false 0",
		sse(`{"choices":[{"delta":{"role":"assistant","content":"","tool_calls":[]}}],"error":null}`):                                                                                   "0 0 0 0 false false 0",
		sse(`{"choices":[{"delta":{"reasoning":"a"}}]}`, `{"choices":[{"delta":{"reasoning_content":"a"}}]}`, `{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`):                   "0 3 0 0 false false 0",
		sse(`{"choices":[{"delta":{"content":"\\\"usage\":{\"output_tokens\":9}\\"},"finish_reason":"stop"}]}`):                                                                         "1 0 0 0 true false 0",
		sse(`{"choices":[{"text":"a"}],"usage":{"completion_tokens":1}}`, `{"choices":[{"text":"bcd"}],"usage":{"completion_tokens":4,"prompt_tokens":7}}`):                             "4 0 7 4 false false 0",
		sse(`{"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":5,"output_tokens":1}}}`, `{"type":"content_block_delta","delta":{"thinking":"a"}}`): "0 1 7 0 false false 0",
		sse(`{"type":"response.reasoning_text.delta","delta":"a"}`, `{"type":"response.failed","response":{"error":{"code":"x"}}}`):                                                     "0 1 0 0 false true 0",
		sse(token, `{"choices":[{"delta`, `oops`, token, `{"error":{"message":"no"}}`):                                                                                                  "2 0 0 0 false true 2",
		sse(`{"choices":[{"logprobs":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `,"text":"` + strings.Repeat("a", 1<<16) + `"}]}`):                                         "1 0 0 0 false false 0",
		`{"model":"m","response":"a","done":false}` + "\n{\"mod\n" + `{"model":"m","thinking":"b","response":"","done":false}` + "\n" + `{"error":"gone"}`:                              "1 1 0 0 false true 1",
		"{\n \"model\": \"m\", \"response\": \"a b\", \"done\": true,\n \"eval_count\": 2\n}":                                                                                           "0 0 0 2 true false 0",
		sse(token) + "event: error\n" + sse(`{"message":"died"}`, "[DONE]"):                                                                                                             "1 0 0 0 true true 0",
		sse(`{"choices":[],"usage":{"prompt_tokens":2000,"cache_read_input_tokens":1900}}`):                                                                                             "0 0 2000 0 false false 0",
		`{"data":[{"embedding":[0.1,-2e-3]}],"usage":{"total_tokens":6}}`:                                                                                                               "0 0 6 0 true false 0",
	} {
		for _, piece := range []int{1, 2, 7, 1 << 20} {
			if r := parse(body, piece); fmt.Sprint(r.Answer, r.Other, r.Prompt(), r.Output, r.Complete, r.Failed, r.Skipped) != want {
				t.Errorf("%.300q in pieces of %d: got %+v, want %s", body, piece, r, want)
			}
		}
	}
}

func FuzzPiecesMakeNoDifference(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob("../../../scopehttp/testdata/*.http")) {
		_, body, _ := strings.Cut(strings.ReplaceAll(string(testenv.Must(os.ReadFile(path))), "\r\n", "\n"), "\n\n")
		f.Add(body, uint8(len(body)))
	}
	f.Fuzz(func(t *testing.T, body string, piece uint8) {
		if whole, split := parse(body, len(body)), parse(body, int(piece)+1); whole != split {
			t.Errorf("whole: %+v\nsplit: %+v", whole, split)
		}
	})
}

func FuzzTextIsNeverTakenForStructure(f *testing.F) {
	f.Add(`\"}],"error":{"a":1}}` + "\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := string(testenv.Must(json.Marshal("x" + text)))
		r := parse(sse(`{"id":`+quoted+`,"choices":[{"text":`+quoted+`}],"usage":{"prompt_tokens":3}}`), 3)
		if r.Answer != 1 || r.Prompt() != 3 || r.Failed || r.Skipped > 0 {
			t.Errorf("got %+v", r)
		}
	})
}
