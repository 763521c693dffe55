package replay

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Moment is one end of a [Range]: an offset from the start of the run, a time of
// day, or a date and time. The zero Moment leaves that end open.
type Moment struct {
	kind   momentKind
	offset time.Duration
	wall   time.Time // of a time of day, only the clock and the zone count
}

type momentKind int

const (
	openEnd momentKind = iota
	byOffset
	byTimeOfDay
	byDate
)

// Offset returns the moment d after the start of the run.
func Offset(d time.Duration) Moment { return Moment{kind: byOffset, offset: d} }

// At returns the moment at which the wall clock read t. The zero time leaves the end open.
func At(t time.Time) Moment {
	if t.IsZero() {
		return Moment{}
	}
	return Moment{kind: byDate, wall: t.Round(0)}
}

// The forms in which a time may be written. Seconds may have a fraction.
var (
	timeOfDayLayouts = []string{"15:04", "15:04:05", "15:04Z07:00", "15:04:05Z07:00"}
	dateLayouts      = []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
		"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
	}
)

// ParseMoment reads an offset such as "90s", a time of day such as "14:01", or a date
// and time such as "2026-01-02T14:01:00Z". A time without a zone is local. An empty
// string gives the zero Moment.
func ParseMoment(s string) (Moment, error) {
	s = strings.TrimSpace(s)
	if s == "" {
		return Moment{}, nil
	}
	if d, err := time.ParseDuration(s); err == nil {
		if d < 0 {
			return Moment{}, fmt.Errorf("the offset %s is before the start of the run; for the end of a run, use --last", s)
		}
		return Offset(d), nil
	}
	// Logs often have a space in place of RFC 3339's T.
	written := strings.ToUpper(strings.Replace(s, " ", "T", 1))
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, written, time.Local); err == nil {
			return Moment{kind: byDate, wall: t}, nil
		}
	}
	for _, layout := range timeOfDayLayouts {
		if t, err := time.ParseInLocation(layout, written, time.Local); err == nil {
			return Moment{kind: byTimeOfDay, wall: t}, nil
		}
	}
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return Moment{}, fmt.Errorf("the offset %.64s needs a unit, as in 90s or 5m", s)
	}
	return Moment{}, fmt.Errorf("%.64q is not a time: give an offset (90s), a time of day (14:01) or a date and time (2026-01-02T14:01:00Z)", s)
}

// String returns m in a form that [ParseMoment] reads to the same effect in any
// zone. A local time of day gets the zone that holds here today.
func (m Moment) String() string {
	switch m.kind {
	case byOffset:
		return m.offset.String()
	case byTimeOfDay:
		return m.on(time.Now()).Format("15:04:05.999999999Z07:00")
	case byDate:
		return m.wall.Format(time.RFC3339Nano)
	default:
		return ""
	}
}

// on returns a time of day on the same date as t.
func (m Moment) on(t time.Time) time.Time {
	zone := m.wall.Location()
	year, month, day := t.In(zone).Date()
	return time.Date(year, month, day, m.wall.Hour(), m.wall.Minute(), m.wall.Second(), m.wall.Nanosecond(), zone)
}

// lastBy returns the last time at which the clock showed m by end.
func (m Moment) lastBy(end time.Time) time.Time {
	last := m.on(end)
	if last.After(end) {
		return last.AddDate(0, 0, -1)
	}
	return last
}

// nearestToRun returns the last time at which the clock showed m in a run from start
// to end. If it never did, it returns the nearer of the times before and after the run.
func (m Moment) nearestToRun(start, end time.Time) time.Time {
	last := m.lastBy(end)
	next := last.AddDate(0, 0, 1)
	if last.Before(start) && next.Sub(end) < start.Sub(last) {
		return next
	}
	return last
}

// nearestTo returns the time at which the clock showed m that best ends a stretch
// which begins at from: the first after it. One shortly before from is more likely a
// slip than a wish for nearly a whole day, so it is returned, to be refused.
func (m Moment) nearestTo(from time.Time) time.Time {
	const slip = time.Hour
	t := m.on(from.Add(-slip))
	if t.Before(from.Add(-slip)) {
		t = t.AddDate(0, 0, 1)
	}
	return t
}
