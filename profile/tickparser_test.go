package profile

import (
	"encoding/json"
	"reflect"
	"testing"
)

const fullTick = `{"tick":{"t":1,"took":2,"paced":true,"source":"gpu:a","overlap":3,"values":{"a":4,"b":-0.5,"c":1e+20},` +
	`"groups":[{"group":"g","begun":1,"tokens":2,"wall":3,"busy":4,"overlap":5,"open":6,"since":7,"until":8},{"group":"h"}]}}`

// Whatever the quick parser takes, encoding/json must read in the same way.
func FuzzTickParser(f *testing.F) {
	if new(tickParser).parse([]byte(fullTick)) == nil {
		f.Fatal("the parser refuses what the writer writes")
	}
	for _, seed := range []string{fullTick, `{"tick":{"t":01}}`, `{"tick":{"t":1,"values":{"\u0061":NaN}}}`, `{"tick":{"t":1,"values":{"a":12345678901234567890}}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		got := new(tickParser).parse(line)
		var want Record
		if err := json.Unmarshal(line, &want); got != nil && (err != nil || !reflect.DeepEqual(got, want.Tick)) {
			t.Errorf("got %+v, want %+v, %v", got, want.Tick, err)
		}
	})
}
