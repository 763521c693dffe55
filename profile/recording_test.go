package profile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
)

// sample returns records, their encoding, and how many are whole at the end of each flush.
func sample(t testing.TB) (records []Record, data []byte, flushed map[int]int) {
	records = []Record{{Header: &Header{Format: Format, Label: "a\nb"}}, {Note: "a note"}}
	for i := range int64(12) {
		records = append(records, Record{Tick: &Tick{
			T: i * 2e7, Took: i, Paced: i%2 == 0, Source: []string{"", `gpu:"é"`}[i%2], Overlap: i % 3,
			Values: Values{{"rss", float64(i << 33)}, {"odd \"name\",}\\ \u2028", -0.1 * float64(i+1)}, {"huge", 1e90}},
			Groups: []Activity{{"decode", 1, 2, 3, 4, 5, 6, 7, i}, {Group: "<\t>"}},
		}})
	}
	records = append(records, Record{Tick: &Tick{T: 3e8}}, Record{End: true})

	var buf bytes.Buffer
	w, flushed := NewWriter(&buf), map[int]int{}
	for i, rec := range records {
		err := w.Write(rec)
		if i%4 == 3 {
			err = errors.Join(err, w.Flush())
			flushed[buf.Len()] = i + 1
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return records, buf.Bytes(), flushed
}

func readAll(data []byte) (records []Record, err error) {
	for r := NewReader(bytes.NewReader(data)); ; {
		rec, err := r.Read()
		if err != nil {
			return records, err
		}
		records = append(records, rec)
	}
}

func TestCutAtEveryByte(t *testing.T) {
	want, data, flushed := sample(t)
	atLeast := 0
	for cut := range len(data) + 1 {
		got, err := readAll(data[:cut])
		n, atFlush := flushed[cut]
		atLeast = max(atLeast, n)
		if len(got) < atLeast || (len(got) > 0 && !reflect.DeepEqual(got, want[:len(got)])) {
			t.Fatalf("cut at %d: read %d records, want the first %d or more unchanged", cut, len(got), atLeast)
		}
		if clean := err == io.EOF; clean != atFlush || (!clean && len(got) > 0 && !errors.Is(err, ErrDamaged)) { //nolint:errorlint // Read promises io.EOF itself
			t.Fatalf("cut at %d: error %v; at a flush: %v", cut, err, atFlush)
		}
		atLeast = len(got)
	}
	if atLeast != len(want) {
		t.Errorf("the whole file gave %d records, want %d", atLeast, len(want))
	}
}

func TestCorruptMemberGivesNoRecords(t *testing.T) {
	want, data, _ := sample(t)
	data[len(data)-6] ^= 1 // in the last member's checksum
	got, err := readAll(data)
	if !errors.Is(err, ErrDamaged) || !reflect.DeepEqual(got, want[:len(want)-4]) {
		t.Errorf("read %d records and %v, want the %d before the last member and ErrDamaged", len(got), err, len(want)-4)
	}
}

func TestTickEncoderMatchesEncodingJSON(t *testing.T) {
	records, _, _ := sample(t)
	for _, rec := range records[2 : len(records)-1] {
		var got, want any
		reflected, err := json.Marshal(rec)
		if err := errors.Join(err, json.Unmarshal(rec.Tick.appendLine(nil), &got), json.Unmarshal(reflected, &want)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func compress(s string) []byte {
	var buf bytes.Buffer
	gz, _ := gzip.NewWriterLevel(&buf, gzip.BestSpeed)
	_, _ = gz.Write([]byte(s))
	_ = gz.Close()
	return buf.Bytes()
}

func TestBadRecordings(t *testing.T) {
	const header = `{"header":{"format":"scope.recording/1"}}` + "\n"
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":        {nil, "it is empty"},
		"not gzip":     {[]byte(header), "not a scope recording"},
		"no header":    {compress(`{"end":true}` + "\n"), "no header"},
		"newer":        {compress(`{"header":{"format":"scope.recording/2"}}` + "\n"), "use a newer scope"},
		"endless line": {compress(header + strings.Repeat(" ", maxLine+1)), "over 32 MiB"},
		"bad sketch":   {compress(header + `{"batch":{"durations":{"a":{"buckets":"99999 1"}}}}` + "\n"), "out of range"},
	} {
		if _, err := readAll(c.data); !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error %q, want it to mention %q", name, err, c.want)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add(`{"a":1,"b\"":-2.5e3}`)
	f.Add(` { "é" : 0 , "\u00e9,}" : 1 } `)
	f.Add(`{"a":{"b":1}}`)
	f.Fuzz(func(t *testing.T, data string) {
		var got Values
		var want map[string]float64
		err, wantErr := json.Unmarshal([]byte(data), &got), json.Unmarshal([]byte(data), &want)
		if strings.Contains(data, "null") {
			return // a map takes it as zero, which a reading must not be
		}
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("error %v, but encoding/json gives %v", err, wantErr)
		}
		asMap := map[string]float64{}
		for _, v := range got {
			asMap[v.Name] = v.V
		}
		if err == nil && !reflect.DeepEqual(asMap, want) {
			t.Fatalf("got %v, want %v", asMap, want)
		}
	})
}
