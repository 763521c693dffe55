package phase

import (
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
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
	t.update(func() { t.putAttr(key, value) })
}

// putAttr sets an attribute, if the request has room for it. It needs mu.
func (t *Timer) putAttr(key, value string) {
	change := attrChange{from: t.record.Attrs, key: key, value: value}
	if to, known := t.r.recallAttrs(change); known {
		t.record.Attrs = to
		return
	}
	clean := change
	clean.key, clean.value = cleanAttr(key, value)
	to := clean.from.With(clean.key, clean.value)
	if to.Len() > maxAttrs {
		t.account.attrsDropped = true
		return
	}
	t.record.Attrs = to
	// What was masked or cut is not remembered, so that no secret stays in memory.
	if clean == change {
		t.r.rememberAttrs(clean, to)
	}
}

// An attrChange is the setting of one attribute.
type attrChange struct {
	from       profile.Attrs
	key, value string
}

// An attrMemo remembers the results of recent changes, each in a place chosen by its
// hash. Most requests get the same few attributes in the same order. They are then
// masked once, and all those requests share one copy of them.
type attrMemo [512]atomic.Pointer[attrResult]

type attrResult struct {
	change attrChange
	to     profile.Attrs
}

var memoSeed = maphash.MakeSeed()

func (m *attrMemo) placeOf(change attrChange) *atomic.Pointer[attrResult] {
	return &m[maphash.Comparable(memoSeed, change)%uint64(len(m))]
}

func (r *Recorder) recallAttrs(change attrChange) (to profile.Attrs, known bool) {
	if r == nil {
		return to, false
	}
	result := r.attrMemo.placeOf(change).Load()
	if result == nil || result.change != change {
		return to, false
	}
	return result.to, true
}

func (r *Recorder) rememberAttrs(change attrChange, to profile.Attrs) {
	if r != nil {
		r.attrMemo.placeOf(change).Store(&attrResult{change, to})
	}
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
	// A number under a prompt's name is its length or its place in a list.
	isPrompt := mask.Prompt(key) && strings.Trim(value, "0123456789") != ""
	if isPrompt || (value != "" && mask.Secret(key)) {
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
