package fakestream

import (
	"cmp"
	"fmt"
)

// GeminiSSE is Gemini's streamGenerateContent with alt=sse.
var GeminiSSE = Format{
	Name:        "gemini-sse",
	Path:        "/v1beta/models/m:streamGenerateContent",
	ContentType: eventStream,
	Kinds:       []Kind{Summary, Call},
	Conventions: []Convention{Running, Final},
	MaxChoices:  3,
	Encode: func(r Reply) []Write {
		return reframe(geminiEvents(r), func(json string) string { return "data: " + json + "\r\n\r\n" })
	},
}

// GeminiArray is the same as one JSON array.
var GeminiArray = Format{
	Name:        "gemini-array",
	Path:        GeminiSSE.Path,
	ContentType: "application/json; charset=UTF-8",
	Kinds:       GeminiSSE.Kinds,
	Conventions: GeminiSSE.Conventions,
	MaxChoices:  GeminiSSE.MaxChoices,
	Encode: func(r Reply) []Write {
		before := "["
		elements := reframe(geminiEvents(r), func(json string) string {
			element := before + json + "\n"
			before = ",\r\n"
			return element
		})
		return append(elements, Write{r.End(), "]"})
	},
}

func geminiEvents(r Reply) []Write {
	lastOf := map[int]int{}
	for i, d := range r.Deltas {
		lastOf[d.Choice] = i
	}
	var events []Write
	counts := r.hiddenCounts()
	for i, d := range r.Deltas {
		counts.add(d)
		finish := ""
		if lastOf[d.Choice] == i {
			finish = `,"finishReason":"STOP"`
		}
		shown := counts
		if r.Convention != Running && i < len(r.Deltas)-1 {
			shown = Counts{}
		}
		event := fmt.Sprintf(`{"candidates":[{"content":{"parts":[%s],"role":"model"}%s%s}],`+
			`"usageMetadata":{"promptTokenCount":%d%s%s%s,"totalTokenCount":%d},"modelVersion":%q,"responseId":%q}`,
			geminiPart(d), finish, unlessZero("index", d.Choice),
			r.Prompt, unlessZero("cachedContentTokenCount", r.Cached),
			unlessZero("candidatesTokenCount", shown.Output-shown.Reasoning),
			unlessZero("thoughtsTokenCount", shown.Reasoning),
			r.Prompt+shown.Output, Model, ID)
		events = append(events, Write{d.At, event})
	}
	return events
}

func geminiPart(d Delta) string {
	switch d.Kind {
	case Summary:
		return `{"text":` + quote(d.Text) + `,"thought":true}`
	case Call:
		return `{"functionCall":{"name":"look","args":` + cmp.Or(d.Text, "{}") + `}}`
	default:
		return `{"text":` + quote(d.Text) + `}`
	}
}

// unlessZero returns one more member of an object. Google's JSON leaves zeros out.
func unlessZero(key string, n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(`,%q:%d`, key, n)
}
