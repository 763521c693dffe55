package text

import "testing"

func TestParseSize(t *testing.T) {
	for s, want := range map[string]int64{
		"512": 512, "1e6": 1e6, "4k": 4000, "1.5 GB": 15e8, "64MiB": 64 << 20, "2gi": 2 << 30, "7B": 7,
		"": 0, "0": 0, "-1": 0, "1,5GB": 0, "1iB": 0, "1KMB": 0, "NaN": 0, "1e30": 0,
	} {
		if got, err := ParseSize(s); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %d, %v; want %d", s, got, err, want)
		}
	}
}

func TestCell(t *testing.T) {
	for s, want := range map[string]string{"=1": "'=1", "@a": "'@a", "\t=1": `\t=1`, "-1+A1": "'-1+A1", "-1.5": "-1.5", "a=1": "a=1", "": ""} {
		if got := Cell(s); got != want {
			t.Errorf("%q gave %q, want %q", s, got, want)
		}
	}
}

func TestSafeJSON(t *testing.T) {
	if got := string(SafeJSON([]byte("\"µ\u009b\x7fé\""))); got != `"µ\u009b\u007fé"` {
		t.Error(got)
	}
}
