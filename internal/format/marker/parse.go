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
	"strconv"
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
	case bytes.HasPrefix(line, []byte("{")):
		return parseObject(line)
	case len(line) == 0 || isComment(line):
		return nil, nil
	}
	name := trailingComment.ReplaceAllString(string(line), "")
	if strings.ContainsAny(name, `{}[]"`) {
		return nil, errors.New("it is neither a name nor a JSON object on one line")
	}
	return &Event{Phase: &name}, nil
}

// trailingComment needs a space on both sides of its sign, so "step #3" is a name.
var trailingComment = regexp.MustCompile(`\s+(#|//)\s.*`)

// commentStart also takes in the fence around text that was pasted from Markdown.
var commentStart = regexp.MustCompile("^(#|//|;|--\\s|/\\*|<!--|```)")

func isComment(text []byte) bool {
	return commentStart.Match(text)
}

// An object is a JSON object whose values are still to be read.
type object map[string]json.RawMessage

// decodeObject reads a JSON object, which a comment may follow.
func decodeObject(line []byte) (object, error) {
	var fields object
	if json.Unmarshal(line, &fields) == nil {
		return fields, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	if decoder.Decode(&fields) != nil {
		return nil, errors.New("it is not valid JSON, or not all on one line")
	}
	if rest := bytes.TrimSpace(line[decoder.InputOffset():]); !isComment(rest) {
		return nil, errors.New("more follows its JSON object; write one on each line")
	}
	return fields, nil
}

func parseObject(line []byte) (*Event, error) {
	fields, err := decodeObject(line)
	if err != nil {
		return nil, err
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

// noError lists what programs write, besides null, for a request that had no error.
var noError = []string{"false", "0", "{}", "[]"}

// essential lists the fields without which a line would mean something else. A
// bad value in any other costs only that field.
var essential = []string{"event", "id", "phase", "tokens"}

func (e *Event) readFields(fields object) error {
	e.given = slices.Grow(e.given, len(fields))
	keys := slices.AppendSeq(make([]string, 0, len(fields)), maps.Keys(fields))
	slices.Sort(keys) // The same line then always gives the same result.
	for _, key := range keys {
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
		return readLarge(raw, &e.T)
	case "from":
		return readText(raw, &e.From)
	case "seq":
		return readLarge(raw, &e.Seq)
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
		if !slices.Contains(noError, string(raw)) && readText(raw, &e.Error) != nil {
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
	switch {
	case raw[0] == '-' || (raw[0] >= '0' && raw[0] <= '9'):
		*to = string(raw)
	case raw[0] == '"' && !bytes.ContainsRune(raw, '\\'):
		*to = string(raw[1 : len(raw)-1])
	default:
		return read(raw, to, "a string")
	}
	return nil
}

// readNumber also takes a number in quotes, as shell scripts tend to write it.
func readNumber(raw json.RawMessage) (float64, error) {
	n, err := strconv.ParseFloat(string(bytes.Trim(raw, `"`)), 64)
	if err != nil || math.IsNaN(n) {
		return 0, errors.New("must be a number")
	}
	return n, nil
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

// readLarge reads a time or a line's number, which can be too large for a float64 to hold exactly.
func readLarge(raw json.RawMessage, to *int64) error {
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		*to = n
		return nil
	}
	n, err := readNumber(raw)
	if err != nil || math.Abs(n) >= math.MaxInt64 {
		return errors.New("must be a number")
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
