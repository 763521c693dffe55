package fakestream

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"
)

const amazonEventStream = "application/vnd.amazon.eventstream"

// BedrockConverse is Bedrock's ConverseStream.
var BedrockConverse = Format{
	Name:        "bedrock-converse",
	Path:        "/model/m/converse-stream",
	ContentType: amazonEventStream,
	Kinds:       []Kind{Reasoning, Summary, Call, Arguments},
	Conventions: []Convention{NoDetails},
	MaxChoices:  1,
	Encode:      converseFrames,
}

// BedrockAnthropic is Anthropic's stream through InvokeModelWithResponseStream.
var BedrockAnthropic = Format{
	Name:        "bedrock-anthropic",
	Path:        "/model/m/invoke-with-response-stream",
	ContentType: amazonEventStream,
	Kinds:       Anthropic.Kinds,
	Conventions: Anthropic.Conventions,
	MaxChoices:  1,
	Encode:      func(r Reply) []Write { return reframe(anthropicEvents(r), chunkFrame) },
}

// BedrockLlama is Meta's stream through the same.
var BedrockLlama = Format{
	Name:        "bedrock-llama",
	Path:        BedrockAnthropic.Path,
	ContentType: amazonEventStream,
	Kinds:       []Kind{Textless},
	Conventions: []Convention{Running},
	MaxChoices:  1,
	Encode:      func(r Reply) []Write { return reframe(llamaEvents(r), chunkFrame) },
}

func converseFrames(r Reply) []Write {
	var frames []Write
	add := func(at time.Duration, eventType, payload string) {
		frames = append(frames, Write{at, EventFrame(eventType, payload)})
	}
	deltas := map[Kind]string{
		Answer:    `{"text":%s}`,
		Reasoning: `{"reasoningContent":{"text":%s}}`,
		Summary:   `{"reasoningContent":{"text":%s}}`,
		Call:      `{"toolUse":{"input":%s}}`,
		Arguments: `{"toolUse":{"input":%s}}`,
	}
	add(0, "messageStart", `{"p":"abcd","role":"assistant"}`)
	for _, d := range r.Deltas {
		if d.Kind == Call {
			add(d.At, "contentBlockStart", `{"contentBlockIndex":1,"start":{"toolUse":{"name":"look","toolUseId":"t1"}}}`)
		}
		add(d.At, "contentBlockDelta", `{"contentBlockIndex":0,"delta":`+fmt.Sprintf(deltas[d.Kind], quote(d.Text))+`,"p":"ab"}`)
	}
	output := r.Counts().Output
	add(r.End(), "contentBlockStop", `{"contentBlockIndex":0}`)
	add(r.End(), "messageStop", `{"stopReason":"end_turn"}`)
	add(r.End(), "metadata", fmt.Sprintf(`{"metrics":{"latencyMs":%d},"usage":{"inputTokens":%d,"cacheReadInputTokens":%d,`+
		`"outputTokens":%d,"totalTokens":%d}}`, r.End().Milliseconds(), r.Prompt-r.Cached, r.Cached, output, r.Prompt+output))
	return frames
}

func llamaEvents(r Reply) []Write {
	var events []Write
	var counts Counts
	for _, d := range r.Deltas {
		counts.add(d)
		events = append(events, Write{d.At, fmt.Sprintf(
			`{"generation":%s,"prompt_token_count":null,"generation_token_count":%d,"stop_reason":null}`,
			quote(d.Text), counts.Output)})
	}
	return append(events, Write{r.End(), fmt.Sprintf(
		`{"generation":"","generation_token_count":%d,"stop_reason":"stop",`+
			`"amazon-bedrock-invocationMetrics":{"inputTokenCount":%d,"outputTokenCount":%[1]d}}`,
		counts.Output, r.Prompt)})
}

func chunkFrame(json string) string {
	return EventFrame("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(json))+`","p":"abc"}`)
}

// EventFrame returns an event as a frame of Amazon's event stream.
func EventFrame(eventType, payload string) string {
	return frame(header(":event-type", eventType)+header(":message-type", "event"), payload)
}

// ExceptionFrame returns an error as a frame of Amazon's event stream.
func ExceptionFrame(exceptionType, payload string) string {
	return frame(header(":exception-type", exceptionType)+header(":message-type", "exception"), payload)
}

func header(name, value string) string {
	const stringType = 7
	h := append([]byte{byte(len(name))}, name...)
	h = append(h, stringType)
	h = binary.BigEndian.AppendUint16(h, uint16(len(value)))
	return string(h) + value
}

func frame(headers, payload string) string {
	const overhead = 16 // That is two lengths and two checksums.
	headers += header(":content-type", "application/json")
	f := binary.BigEndian.AppendUint32(nil, uint32(overhead+len(headers)+len(payload)))
	f = binary.BigEndian.AppendUint32(f, uint32(len(headers)))
	f = binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f))
	f = append(f, headers+payload...)
	return string(binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f)))
}
