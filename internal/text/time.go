package text

import (
	"fmt"
	"math"
	"time"
)

// Offset writes a time since the start of a run. Unlike [Seconds] it stays exact
// enough to find the moment again, however long the run: 4.25 s, or 26h3m5s.
func Offset(seconds float64) string {
	if math.Abs(seconds) < 600 {
		return Exact(math.Round(seconds*100)/100) + " s"
	}
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}

// Period writes two times in the local time zone, with the date only once if they share it.
func Period(from, to time.Time) string {
	from = from.Local()
	to = to.Local()
	layout := time.DateTime
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		layout = time.TimeOnly
	}
	return fmt.Sprintf("%s to %s", from.Format(time.DateTime), to.Format(layout+" MST"))
}
