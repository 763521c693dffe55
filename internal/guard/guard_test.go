package guard

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRepeatTellsOfAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes []string
		calls := 0
		stop := Repeat("polling", func(note string) { notes = append(notes, note) }, time.Second, func() {
			calls++
			if calls == 3 {
				panic("planted")
			}
		})
		time.Sleep(time.Minute)
		stop()
		if calls != 3 || len(notes) != 1 || notes[0] != "polling stopped: panic: planted" {
			t.Errorf("after %d calls, the notes are %q", calls, notes)
		}
	})
}

func TestWaitNeedsEveryChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed := make(chan struct{})
		close(closed)
		open := make(chan struct{})
		began := time.Now()
		if !Wait(time.Second, closed) || Wait(time.Second, closed, open) || time.Since(began) != time.Second {
			t.Errorf("the waits gave a wrong answer, or took %v in place of 1 s", time.Since(began))
		}
	})
}

func TestCheckJSON(t *testing.T) {
	entries := func(entry string, n int) string { return strings.Repeat(entry+",", n-1) + entry }
	for name, c := range map[string]struct {
		data    string
		refused bool
	}{
		"brackets in a string": {`{"a":"\"` + strings.Repeat("[", 100) + `"}`, false},
		"deep nesting":         {strings.Repeat("[", maxDepth+1), true},
		"many labels":          {`{"batch":{"labels":{` + entries(`"a":{}`, maxShallow) + `}}}`, true},
		"many values":          {`{"batch":{"attrs":{"k":{` + entries(`"a":{}`, maxLarge) + `}}}}`, true},
		"many sketches":        {`[` + entries(`{"buckets":""}`, maxSketches+1) + `]`, true},
		"that key in a meta":   {`{"meta":[` + entries(`{"buckets":""}`, maxSketches+1) + `]}`, false},
	} {
		if err := CheckJSON([]byte(c.data)); (err != nil) != c.refused {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
