package profile

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
	"time"
)

// everyFieldSet sets every field that is stored, each to a value of its own. A new field
// of Request then fails the test below until it has a column.
func everyFieldSet(t *testing.T) (r Request) {
	fields := reflect.ValueOf(&r).Elem()
	for i := range fields.NumField() {
		name := fields.Type().Field(i).Name
		switch field := fields.Field(i).Addr().Interface().(type) {
		case *int64:
			*field = int64(1000 + i)
		case *int:
			*field = 1000 + i
		case *string:
			*field = "\"é\n" + name
		case *bool:
			*field = true
		case *time.Time:
			*field = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
		case *Attrs:
			*field = Attrs{}.With("tenant", "a").With("model", "b")
		default:
			if name != "Gaps" { // which only observers get
				t.Fatalf("the field %s is of a new type", name)
			}
		}
	}
	return r
}

func TestRequestsAreReadAsTheyWereWritten(t *testing.T) {
	full := everyFieldSet(t)
	for _, batch := range []*Batch{
		{Listed: []Request{{Start: -5, End: 9}, full, {}, full}, Unlisted: 7},
		{Listed: []Request{{}}},
	} {
		var data bytes.Buffer
		w := NewWriter(&data)
		if err := errors.Join(w.Write(Record{Header: &Header{Format: Format}}), w.Write(Record{Batch: batch}), w.Flush()); err != nil {
			t.Fatal(err)
		}
		records, _ := readAll(data.Bytes())
		if len(records) != 2 || !reflect.DeepEqual(records[1], Record{Batch: batch}) {
			t.Errorf("read %+v, want the header and %+v", records, batch)
		}
	}
}

var badColumns = []string{
	`{"listed":{"count":-1}}`,
	`{"listed":{"count":30000}}`,
	`{"listed":{"count":2,"numbers":{"end":[1]}}}`,
	`{"listed":{"count":1,"texts":{"id":["a","b"]}}}`,
	`{"listed":{"count":1,"attrs":[{}],"attrs_of":[1]}}`,
	`{"listed":{"count":1,"attrs":[{}],"attrs_of":[0,0]}}`,
}

func TestListsThatDoNotMatchAreRefused(t *testing.T) {
	for _, line := range badColumns {
		if _, err := decode([]byte(line)); err == nil {
			t.Errorf("%s was read", line)
		}
	}
}

func FuzzColumns(f *testing.F) {
	for _, line := range badColumns {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		rec, err := decode(line)
		if err != nil || rec.Batch == nil || !rec.Batch.holdsOnlyRequests() {
			return
		}
		again, err := columnsOf(rec.Batch).batch(maxLine)
		if err != nil || len(again.Listed) != len(rec.Batch.Listed) {
			t.Errorf("what was read cannot be stored again: %v", err)
		}
	})
}
