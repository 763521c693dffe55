package mask

import (
	"bytes"
	"encoding/json"
	"strings"
)

// JSON masks a JSON value that is stored under key. At any depth, it hides the
// strings under a key that is named like a secret or a prompt, and masks every
// other string as [Text] does, but without clipping. The result is valid JSON.
func JSON(key string, value json.RawMessage) json.RawMessage {
	w := jsonWalk{in: json.NewDecoder(bytes.NewReader(value))}
	w.in.UseNumber()
	if !json.Valid(value) || w.value(secrecyOf(key)) != nil {
		return json.RawMessage(`"` + Hidden + `"`)
	}
	if !w.changed {
		return value
	}
	return w.out
}

// A secrecy says how much is hidden under a key, at any depth.
type secrecy int

const (
	hideByPattern secrecy = iota
	hideStrings
	hideStringsAndNumbers
)

func secrecyOf(key string) secrecy {
	switch {
	case surelySecretName().MatchString(key):
		return hideStringsAndNumbers
	case Secret(key), Prompt(key):
		// Numbers stay, since keys such as "ms_per_token" and "n_prompt" hold figures.
		return hideStrings
	}
	return hideByPattern
}

// A jsonWalk copies a value token by token, which keeps the order of its keys and
// the digits of its numbers.
type jsonWalk struct {
	in      *json.Decoder
	out     []byte
	changed bool
	// flag is the string that was read last, if it looks like a command's flag or
	// names a header that holds a secret.
	flag string
}

func (w *jsonWalk) value(level secrecy) error {
	token, err := w.in.Token()
	if err != nil {
		return err
	}
	if w.flag != "" { // The secret follows its name, as in ["--api-key", "x"].
		level = max(level, secrecyOf(w.flag))
		w.flag = ""
	}
	switch token := token.(type) {
	case json.Delim:
		return w.container(token, level)
	case string:
		if strings.HasPrefix(token, "-") || secretHeaderName().MatchString(token) {
			w.flag = token
		}
		if level >= hideStrings && token != "" {
			return w.write(token, Hidden)
		}
		return w.write(token, applyPatterns(token))
	case json.Number:
		if level == hideStringsAndNumbers {
			return w.write(token, Hidden)
		}
	}
	return w.write(token, token)
}

// container copies a list or an object whose opening mark has been read.
func (w *jsonWalk) container(opening json.Delim, level secrecy) error {
	w.out = append(w.out, byte(opening))
	for i := 0; w.in.More(); i++ {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		inner := level
		if opening == '{' {
			key, err := w.key()
			if err != nil {
				return err
			}
			inner = max(level, secrecyOf(key))
		}
		if err := w.value(inner); err != nil {
			return err
		}
	}
	token, err := w.in.Token()
	closing, _ := token.(json.Delim)
	w.out = append(w.out, byte(closing))
	return err
}

func (w *jsonWalk) key() (string, error) {
	token, err := w.in.Token()
	if err != nil {
		return "", err
	}
	key, _ := token.(string)
	w.flag = ""
	err = w.write(key, applyPatterns(key))
	w.out = append(w.out, ':')
	return key, err
}

// write appends masked in place of original.
func (w *jsonWalk) write(original, masked json.Token) error {
	if masked != original {
		w.changed = true
	}
	data, err := json.Marshal(masked)
	w.out = append(w.out, data...)
	return err
}
