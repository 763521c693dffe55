package profile

import (
	"encoding/json"
	"fmt"
	"testing"
)

// BenchmarkReadTick is why tickParser exists beside encoding/json. Ticks are
// nearly all of a recording's lines.
func BenchmarkReadTick(b *testing.B) {
	tick := &Tick{T: 1e12, Took: 2e4, Paced: true}
	for i := range 24 {
		tick.Values.Add(fmt.Sprint("reading_", i), int64(i)*123456789)
	}
	line := tick.appendLine(nil)
	line = line[:len(line)-1]

	b.Run("tickParser", func(b *testing.B) {
		var p tickParser
		for b.Loop() {
			if p.parse(line) == nil {
				b.Fatal("the parser refuses what the writer writes")
			}
		}
	})
	b.Run("json", func(b *testing.B) {
		for b.Loop() {
			var rec Record
			if err := json.Unmarshal(line, &rec); err != nil {
				b.Fatal(err)
			}
		}
	})
}
