package text

import "testing"

func TestFiguresInWords(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Number(1234.5678), "1235"},
		{Number(0.012345), "0.0123"},
		{Bytes(int64(1023)), "1023 B"},
		{Bytes(1.5 * (1 << 30)), "1.50 GiB"},
		{Seconds(0.0005), "500 µs"},
		{Seconds(599), "599 s"},
		{Seconds(3 * 86400), "3.00 days"},
		{Offset(4.254), "4.25 s"},
		{Offset(26*3600 + 185.4), "26h3m5s"},
		{Cores(1.996), "2"},
		{Count(1, "rank"), "1 rank"},
		{List([]string{"a", "b", "c", "d", "e", "f", "g"}), "a, b, c, d, e and 2 more"},
		{Or(nil, Number), "-"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
