package phase

import (
	"fmt"
	"strconv"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

const (
	// These are in bytes.
	maxAttrKey   = 64
	maxAttrValue = 128
	maxErrorKind = 64
	// maxAttrs is how many attributes one request can have.
	maxAttrs = 16
)

// SetID names the request. The last ID that is not empty stays.
func (t *Timer) SetID(id string) {
	if t == nil || id == "" {
		return
	}
	id = cleanValue(id)
	t.update(func() { t.record.ID = id })
}

// SetLabel gives the request figures apart, with others of that label. The
// first label that is not empty stays.
func (t *Timer) SetLabel(label string) {
	t.update(func() {
		if t.record.Label == "" {
			t.record.Label = cleanValue(label)
		}
	})
}

// SetAttr gives the request an attribute. The last value for a key stays, and an
// empty one removes the key. An empty key is ignored.
func (t *Timer) SetAttr(key, value string) {
	if t == nil || key == "" {
		return
	}
	key, value = cleanAttr(key, value)
	t.update(func() { t.putAttr(key, value) })
}

// putAttr sets a clean attribute, if the request has room for it. It needs mu.
func (t *Timer) putAttr(key, value string) {
	attrs := t.record.Attrs.With(key, value)
	if attrs.Len() > maxAttrs {
		t.account.attrsDropped = true
		return
	}
	t.record.Attrs = attrs
}

var tooManyAttrs = fmt.Sprintf("a request can have %d attributes; those set after that were left out", maxAttrs)

// ensureID settles the request's ID, and returns it. It needs mu.
func (t *Timer) ensureID() string {
	switch {
	case t.record.ID != "":
	case t.facts.ID != "":
		t.record.ID = t.facts.ID
	default:
		t.record.ID = "scope-" + strconv.FormatInt(t.serial, 10)
	}
	return t.record.ID
}

func cleanAttr(key, value string) (cleanKey, clean string) {
	if value != "" && mask.Secret(key) {
		value = mask.Hidden
	}
	return maskAndClip(key, maxAttrKey), cleanValue(value)
}

// cleanValue makes an ID, a label or an attribute's value safe to store.
func cleanValue(s string) string { return maskAndClip(s, maxAttrValue) }

func cleanKind(s string) string { return maskAndClip(s, maxErrorKind) }

// maskAndClip masks first, because the cut could take off what marks a secret.
func maskAndClip(s string, limit int) string {
	if s == "" {
		return ""
	}
	s = mask.Text(s)
	if len(s) > limit {
		return text.Clip(s, limit)
	}
	return s
}
