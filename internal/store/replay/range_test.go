package replay

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestRanges(t *testing.T) {
	start := time.Date(2026, 3, 1, 23, 0, 0, 0, time.UTC)
	const h = time.Hour
	twoHours := newWallClock(start, nil, int64(2*h))
	twoDays := newWallClock(start, nil, int64(48*h))
	// An hour in, one clock is set back by half an hour, and the other forward.
	setBack := newWallClock(start, []profile.ClockStep{{AtS: 3600, Wall: start.Add(h / 2)}}, int64(2*h))
	setForward := newWallClock(start, []profile.ClockStep{{AtS: 3600, Wall: start.Add(3 * h / 2)}}, int64(2*h))

	for name, c := range map[string]struct {
		clock    wallClock
		from, to string
		last     time.Duration
		wantFrom time.Duration
		wantTo   time.Duration
		wantErr  string
	}{
		"offsets":                       {clock: twoHours, from: "90s", to: " 1h ", wantFrom: 90 * time.Second, wantTo: h},
		"an offset of 0":                {clock: twoHours, from: "0", wantTo: 2 * h},
		"cut down to the run":           {clock: twoHours, from: "2026-01-01", to: "9h", wantTo: 2 * h},
		"the last":                      {clock: twoHours, last: h / 2, wantFrom: 3 * h / 2, wantTo: 2 * h},
		"the last, before an end":       {clock: twoHours, last: h / 2, to: "1h", wantFrom: h / 2, wantTo: h},
		"the last of more than all":     {clock: twoHours, last: 9 * h, wantTo: 2 * h},
		"across midnight":               {clock: twoHours, from: "23:30Z", to: "00:30Z", wantFrom: h / 2, wantTo: 3 * h / 2},
		"another zone":                  {clock: twoHours, from: "01:30:00+02:00", wantFrom: h / 2, wantTo: 2 * h},
		"a time just before the run":    {clock: twoHours, from: "22:55Z", to: "23:30Z", wantTo: h / 2},
		"an end just after the run":     {clock: twoHours, to: "01:05Z", wantTo: 2 * h},
		"the latest of several days":    {clock: twoDays, from: "14:00Z", to: "15:00Z", wantFrom: 39 * h, wantTo: 40 * h},
		"a date as logs write it":       {clock: twoDays, from: "2026-03-02 14:00:00.5z", wantFrom: 15*h + time.Second/2, wantTo: 48 * h},
		"times that were shown twice":   {clock: setBack, from: "23:45Z", to: "23:45:01Z", wantFrom: 3 * h / 4, wantTo: 5*h/4 + time.Second},
		"times after a step forward":    {clock: setForward, from: "01:00Z", wantFrom: 3 * h / 2, wantTo: 2 * h},
		"a start that was skipped":      {clock: setForward, from: "00:15Z", wantFrom: h, wantTo: 2 * h},
		"an end that was skipped":       {clock: setForward, to: "00:15Z", wantTo: h},
		"a start just after the run":    {clock: twoHours, from: "01:05Z", wantErr: "the run covers 2026-03-01 23:00:00 to 2026-03-02 01:00:00 UTC"},
		"times of day before the run":   {clock: twoHours, from: "14:01Z", to: "14:02Z", wantErr: "the run covers"},
		"times of day after the run":    {clock: twoHours, from: "01:05Z", to: "01:10Z", wantErr: "the run covers"},
		"times of day around the run":   {clock: twoHours, from: "09:00Z", to: "01:30Z", wantTo: 2 * h},
		"the same hour in another zone": {clock: twoHours, from: "23:10+05:30", to: "23:20+05:30", wantErr: "23:10:00 +0530 is 17:40:00 UTC"},
		"wholly before the run":         {clock: twoHours, from: "2001-01-01", to: "2001-01-02", wantErr: "the run covers"},
		"centuries after the run":       {clock: twoHours, from: "9999-01-01", wantErr: "the run covers"},
		"an end before its start":       {clock: twoHours, from: "23:30Z", to: "23:20Z", wantErr: "is not after its start"},
		"both a start and a length":     {clock: twoHours, from: "1s", last: h, wantErr: "not both"},
		"a length that is less than 0 ": {clock: twoHours, last: -h, wantErr: "not a length"},
	} {
		r := Range{From: testenv.Must(ParseMoment(c.from)), To: testenv.Must(ParseMoment(c.to)), Last: c.last}
		sent := Range{From: testenv.Must(ParseMoment(r.From.String())), To: testenv.Must(ParseMoment(r.To.String())), Last: c.last}
		for _, r := range []Range{r, sent} {
			got, err := c.clock.resolve(r)
			switch want := (store.Span{From: int64(c.wantFrom), To: int64(c.wantTo)}); {
			case c.wantErr == "" && (err != nil || got != want):
				t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
			case c.wantErr != "" && (err == nil || !strings.Contains(err.Error(), c.wantErr)):
				t.Errorf("%s: the error is %v, want it to say %q", name, err, c.wantErr)
			case c.wantErr == "the run covers" && !errors.Is(err, ErrEmptyRange):
				t.Errorf("%s: %v is not ErrEmptyRange", name, err)
			}
		}
	}
}

func TestATimeOfDayIsLocal(t *testing.T) {
	start := time.Date(2026, 7, 1, 14, 0, 0, 0, time.Local)
	got, err := newWallClock(start, nil, int64(time.Hour)).resolve(Range{From: testenv.Must(ParseMoment("14:01"))})
	if err != nil || got.From != int64(time.Minute) {
		t.Errorf("got %v and %v, want a minute in", got, err)
	}
}

func TestWhatIsNotAMoment(t *testing.T) {
	for input, want := range map[string]string{"90": "needs a unit", "-5m": "--last", "25:00": "not a time", "yesterday": "not a time", "\x1b[2J": `"\x1b[2J"`} {
		if _, err := ParseMoment(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want it to say %q", input, err, want)
		}
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"90s", "14:01", "14:01:02.5+02:00", "2026-03-02 14:00"} {
		f.Add(seed)
	}
	clock := newWallClock(time.Date(2026, 3, 1, 23, 0, 0, 0, time.UTC), nil, int64(48*time.Hour))
	f.Fuzz(func(t *testing.T, input string) {
		m, err := ParseMoment(input)
		if err != nil {
			return
		}
		if span, err := clock.resolve(Range{From: m}); err == nil && (span.From < 0 || span.From >= span.To) {
			t.Errorf("%q gives %v", input, span)
		}
	})
}
