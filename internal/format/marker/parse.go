package marker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxCount = 1 << 30
	// maxID bounds the bytes in an id, and in a sender's name.
	maxID = 128
)

// Parse reads a line, which is a phase's bare name or an Event as JSON. It returns
// nil for a blank line or a comment. Its errors never quote the line, which could
// hold a prompt or a secret.
func Parse(line []byte) (*Event, error) {
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text")
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	switch {
	case len(line) == 0 || isComment(line):
		return nil, nil
	case line[0] == '{':
		return parseObject(line)
	}
	name := trailingComment.ReplaceAllString(string(line), "")
	if strings.ContainsAny(name, `{}[]"`) {
		return nil, errors.New("it is neither a name nor a JSON object on one line")
	}
	return &Event{Phase: &name}, nil
}

// trailingComment needs a space on both sides of its sign, so "step #3" is a name.
var trailingComment = regexp.MustCompile(`\s+(#|//)\s.*`)

func isComment(text []byte) bool {
	return bytes.HasPrefix(text, []byte("#")) || bytes.HasPrefix(text, []byte("//"))
}

// An object is a JSON object whose values are still to be read.
type object map[string]json.RawMessage

func parseObject(line []byte) (*Event, error) {
	var fields object
	decoder := json.NewDecoder(bytes.NewReader(line))
	if decoder.Decode(&fields) != nil {
		return nil, errors.New("it is not valid JSON, or not all on one line")
	}
	if rest := bytes.TrimSpace(line[decoder.InputOffset():]); len(rest) > 0 && !isComment(rest) {
		return nil, errors.New("more follows its JSON object; write one on each line")
	}

	e := &Event{}
	if err := e.readFields(fields); err != nil {
		return nil, err
	}
	e.Event = strings.ToLower(e.Event)
	if e.Event == "mark" {
		e.Event = Mark
	}
	if (e.Event == Token || e.Event == Reasoning) && !slices.Contains(e.given, "tokens") {
		e.Tokens = 1
	}
	if len(e.ID) > maxID || len(e.From) > maxID {
		return nil, fmt.Errorf(`its "id" or "from" is over %d bytes`, maxID)
	}
	return e, nil
}

// aliases are the names that engines and their clients use for the same things.
var aliases = map[string]string{
	"input_tokens":      "prompt_tokens",
	"completion_tokens": "output_tokens",
	"status_code":       "status",
}

// essential lists the fields without which a line would mean something else. A
// bad value in any other costs only that field.
var essential = []string{"event", "id", "phase", "tokens"}

func (e *Event) readFields(fields object) error {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		raw := fields[key]
		if string(raw) == "null" {
			continue
		}
		key = strings.ToLower(key)
		if alias, ok := aliases[key]; ok {
			key = alias
		}
		err := e.readField(key, raw)
		switch {
		case err != nil && slices.Contains(essential, key):
			return fmt.Errorf("%q %w", key, err)
		case err != nil:
			e.unread = append(e.unread, describeField(key)+" "+err.Error())
		default:
			e.given = append(e.given, key)
		}
	}
	return nil
}

// readField sets one field. Its error reads well after the field's name.
func (e *Event) readField(key string, raw json.RawMessage) error {
	switch key {
	case "event":
		return readText(raw, &e.Event)
	case "id":
		return readText(raw, &e.ID)
	case "t":
		return readNanoseconds(raw, &e.T)
	case "from":
		return readText(raw, &e.From)
	case "seq":
		return read(raw, &e.Seq, "a whole number")
	case "phase":
		e.Phase = new(string)
		return readText(raw, e.Phase)
	case "group":
		return readText(raw, &e.Group)
	case "meta":
		return read(raw, &e.Meta, "an object")
	case "tokens":
		return readCount(raw, &e.Tokens)
	case "name":
		return readText(raw, &e.Name)
	case "value":
		return read(raw, &e.Value, "a number")
	}
	return e.readRequestField(key, raw)
}

func (e *Event) readRequestField(key string, raw json.RawMessage) error {
	switch key {
	case "warmup":
		return read(raw, &e.Warmup, "true or false")
	case "prompt_tokens":
		return readCount(raw, &e.Prompt)
	case "cached_tokens":
		var n int
		if err := readCount(raw, &n); err != nil {
			return err
		}
		e.Cached = &n
		return nil
	case "output_tokens":
		return readCount(raw, &e.Output)
	case "reasoning_tokens":
		return readCount(raw, &e.ReasoningTokens)
	case "total_tokens":
		return nil // It is the sum of two others.
	case "status":
		return readCount(raw, &e.Status)
	case "request_id":
		return readText(raw, &e.RequestID)
	case "label":
		return readText(raw, &e.Label)
	case "attrs":
		return e.readAttrs(raw)
	case "error":
		// Programs also write true, or an object. The request failed all the same.
		if string(raw) != "false" && readText(raw, &e.Error) != nil {
			e.Error = "an error"
		}
		return nil
	case "error_kind":
		return readText(raw, &e.ErrorKind)
	case "chunk":
		return read(raw, &e.Chunk, "an object of scope's own")
	case "facts":
		return read(raw, &e.Facts, "an object of scope's own")
	case "usage", "prompt_tokens_details", "completion_tokens_details", "input_tokens_details", "output_tokens_details":
		return e.readUsage(raw, key == "usage")
	}
	return errors.New("is not known")
}

// readUsage reads the counts in an OpenAI usage object, or in one of its details.
func (e *Event) readUsage(raw json.RawMessage, mayNest bool) error {
	var fields object
	if err := read(raw, &fields, "an object"); err != nil {
		return err
	}
	// A usage has many counts that mean nothing here, such as audio_tokens.
	maps.DeleteFunc(fields, func(key string, value json.RawMessage) bool {
		isDetails := mayNest && strings.HasSuffix(key, "_tokens_details")
		isCount := strings.HasSuffix(key, "_tokens") && (string(value) != "0" || key == "cached_tokens")
		return !isDetails && !isCount
	})
	return e.readFields(fields)
}

func (e *Event) readAttrs(raw json.RawMessage) error {
	var fields object
	err := read(raw, &fields, "an object")
	e.Attrs = map[string]string{}
	for key, value := range fields {
		var text string
		switch {
		case string(value) == "true" || string(value) == "false":
			e.Attrs[key] = string(value)
		case readText(value, &text) == nil:
			e.Attrs[key] = text
		default:
			err = errors.New("may hold only strings, numbers, true and false")
		}
	}
	return err
}

// read decodes a value, and leaves *to alone if it is not what it must be.
func read[T any](raw json.RawMessage, to *T, mustBe string) error {
	var value T
	if json.Unmarshal(raw, &value) != nil {
		return errors.New("must be " + mustBe)
	}
	*to = value
	return nil
}

// readText also takes a number, which is how many programs write an ID.
func readText(raw json.RawMessage, to *string) error {
	if raw[0] == '-' || (raw[0] >= '0' && raw[0] <= '9') {
		*to = string(raw)
		return nil
	}
	return read(raw, to, "a string")
}

// readNumber also takes a number in quotes, as shell scripts tend to write it.
func readNumber(raw json.RawMessage) (float64, error) {
	var number json.Number
	if err := read(raw, &number, "a number"); err != nil {
		return 0, err
	}
	return number.Float64()
}

// readCount also takes 12.0, which is how many languages write 12.
func readCount(raw json.RawMessage, to *int) error {
	n, err := readNumber(raw)
	if err != nil || n != math.Trunc(n) || n < 0 || n > maxCount {
		return fmt.Errorf("must be a whole number from 0 to %d", maxCount)
	}
	*to = int(n)
	return nil
}

func readNanoseconds(raw json.RawMessage, to *int64) error {
	if json.Unmarshal(raw, to) == nil {
		return nil
	}
	n, err := readNumber(raw)
	if err != nil || math.Abs(n) >= math.MaxInt64 {
		return errors.New("must be a number of nanoseconds")
	}
	*to = int64(n)
	return nil
}

// plainWord matches what is safe to quote in a note.
var plainWord = regexp.MustCompile(`^[a-z_]{1,32}$`)

func describeField(key string) string {
	if plainWord.MatchString(key) {
		return `"` + key + `"`
	}
	return "one of its fields"
}
