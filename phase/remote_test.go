package phase

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// played is the result of a script of markers.
type played struct {
	*profile.Run
	errs []error
}

var markerTime = regexp.MustCompile(`@\d+`)

// play applies a script's lines 10 ms apart, the first at 0, on a fake clock.
// A line "sleep N" adds N ms, and "@N" within a line stands for the time at N ms.
func play(t *testing.T, script string) (p played) {
	synctest.Test(t, func(*testing.T) {
		r := NewRecorder(nil)
		remote := r.NewRemote()
		for line := range strings.Lines(strings.TrimSpace(script)) {
			line = strings.TrimSpace(line)
			if n, ok := strings.CutPrefix(line, "sleep "); ok {
				time.Sleep(time.Duration(testenv.Must(strconv.Atoi(n))) * time.Millisecond)
				continue
			}
			line = markerTime.ReplaceAllStringFunc(line, func(at string) string {
				return fmt.Sprint(r.base + testenv.Must(strconv.ParseInt(at[1:], 10, 64))*1e6)
			})
			if err := remote.Apply([]byte(line)); err != nil {
				p.errs = append(p.errs, err)
			}
			time.Sleep(10 * time.Millisecond)
			r.Tick(noValues)
		}
		p.Run = fold(r)
	})
	return p
}

func (p played) expectErrors(t *testing.T, want ...string) {
	t.Helper()
	if len(p.errs) != len(want) {
		t.Fatalf("the errors are %q, want %q", p.errs, want)
	}
	for i, part := range want {
		if !strings.Contains(p.errs[i].Error(), part) {
			t.Errorf("error %d is %q, want %q", i, p.errs[i], part)
		}
	}
}

func TestMarkersOfPhases(t *testing.T) {
	p := play(t, `
		load
		# a comment
		{"phase":"p","group":"prefill","tokens":12,"meta":{"big":9007199254740993,"token":"x"}}
		{"event":"begin","id":7,"phase":"side","tokens":1}
		{"tokens":3}
		{"event":"add","id":"7","tokens":2}
		{"phase":"","tokens":5}
		{"event":"end","id":7,"tokens":4}
		{"event":"gauge","name":"depth","value":2.5}
		{"event":"note","name":"hello"}`)
	p.expectErrors(t)
	expectListing(t, p.Run, "load in load, 0 to 20, 0 tokens", "p in prefill, 20 to 60, 20 tokens", "side in side, 30 to 70, 7 tokens")
	if got := fmt.Sprintf("%s", p.Phases[1].Meta); got != `map[big:9007199254740993 token:"***"]` {
		t.Errorf("the meta is %s", got)
	}
	testenv.Near(t, "the gauge", &p.Total.Gauges["depth"].Peak, 2.5, 0)
	testenv.Mentions(t, p.Notes, "the program says: hello")
}

func TestMarkersOfARequest(t *testing.T) {
	const begin = `{"event":"request","id":"a"}` + "\n"
	const token = `{"event":"token","id":"a"}` + "\n"
	const end = `{"event":"end","id":"a"}`
	for name, c := range map[string]struct{ script, want string }{
		"a token counts one": {begin + token + token + end, `"id":"a" "output_tokens":2 "ttft_ms":10 "latency_ms":30 "outcome":"ok"`},
		"no tokens":          {begin + `{"event":"token","id":"a","tokens":0}` + "\n" + token + end, `"output_tokens":1 "ttft_ms":20`},
		"reasoning":          {begin + `{"event":"reasoning","id":"a","tokens":4}` + "\n" + token + end, `"output_tokens":5 "reasoning_tokens":4`},
		"the queue":          {begin + `{"event":"admit","id":"a"}` + "\n" + token + end, `"queue_ms":10 "ttft_ms":20`},
		"a total on end":     {begin + token + token + `{"event":"end","id":"a","tokens":50}`, `"output_tokens":50`},
		"a total on usage":   {begin + token + `{"event":"usage","id":"a","tokens":50}` + "\n" + end, `"output_tokens":50`},
		"OpenAI's names":     {begin + token + `{"event":"usage","id":"a","prompt_tokens":9,"completion_tokens":50,"total_tokens":59}` + "\n" + end, `"prompt_tokens":9 "output_tokens":50`},
		"OpenAI's object": {
			begin + `{"event":"end","id":"a","usage":{"input_tokens":9,"output_tokens":50,"input_tokens_details":{"cached_tokens":0,"audio_tokens":0},"output_tokens_details":{"reasoning_tokens":8}}}`,
			`"prompt_tokens":9 "cached_tokens":0 "output_tokens":50 "reasoning_tokens":8`,
		},
		"everything at the start": {
			`{"event":"request","id":"a","request_id":"r1","prompt_tokens":9,"cached_tokens":4,"label":"l","attrs":{"tenant":7},"status":200}` + "\n" + token + end,
			`"id":"r1" "prompt_tokens":9 "cached_tokens":4 "label":"l" "attrs":{"tenant":"7"} "status":200 "outcome":"ok"`,
		},
		"a label":           {begin + `{"event":"label","id":"a","name":"l"}` + "\n" + token + end, `"label":"l"`},
		"a failure":         {begin + `{"event":"fail","id":"a","name":"bad password=x","error_kind":"auth"}`, `"outcome":"failed" "error_kind":"auth" password=***`},
		"an error on end":   {begin + token + `{"event":"end","id":"a","error":{"code":1}}`, `"outcome":"failed"`},
		"no error on end":   {begin + token + `{"event":"end","id":"a","error":null}`, `"outcome":"ok"`},
		"an error's status": {begin + `{"event":"attr","id":"a","status":400}` + "\n" + end, `"outcome":"failed" "error_kind":"400"`},
		"a cancel":          {begin + token + `{"event":"cancel","id":"a"}`, `"outcome":"cancelled"`},
		"its own times":     {"sleep 100\n" + `{"event":"request","id":"a","t":@5}` + "\n" + `{"event":"token","id":"a","t":@8}` + "\n" + `{"event":"end","id":"a","t":@12}`, `"ttft_ms":3 "latency_ms":7`},
	} {
		t.Run(name, func(t *testing.T) {
			got := requestOf(t, c.script)
			for want := range strings.FieldsSeq(c.want) {
				if !regexp.MustCompile(regexp.QuoteMeta(want) + `[,}"]`).MatchString(got) {
					t.Errorf("no %s in %s", want, got)
				}
			}
		})
	}
}

// requestOf returns, as JSON, the one request of a script that has no errors.
func requestOf(t *testing.T, script string) string {
	p := play(t, script)
	p.expectErrors(t)
	if len(p.Slowest) != 1 {
		t.Fatalf("the requests are %+v", p.Slowest)
	}
	return string(testenv.Must(json.Marshal(p.Slowest[0])))
}

func TestMarkersThatCannotCountSayWhy(t *testing.T) {
	const open = `{"event":"begin","id":"p","phase":"p"}` + "\n" + `{"event":"request","id":"r"}` + "\n"
	for line, want := range map[string]string{
		`{"event":"explode"}`:                          `event "explode" is not known`,
		`{"event":"end","id":"other"}`:                 "nothing with its id is open",
		`{"event":"begin","phase":"x"}`:                `no "id"`,
		`{"event":"begin","id":"x"}`:                   `no "phase"`,
		`{"event":"begin","id":"r","phase":"x"}`:       "in use",
		`{"name":"load"}`:                              `no "phase"`,
		`{"tokens":5}`:                                 "none is open",
		`{"event":"token","id":"p"}`:                   "its id is a phase's",
		`{"event":"add","id":"r","tokens":1}`:          "its id is a request's",
		`{"event":"gauge","name":"g"}`:                 "a gauge needs",
		`{"event":"gauge","value":1}`:                  "a gauge needs",
		`{"event":"request","id":"x","tokens":5}`:      `"tokens" means nothing on the event "request"`,
		`{"event":"end","id":"p","prompt_tokens":5}`:   `"prompt_tokens" means nothing on a phase's "end" event`,
		`{"phase":"x","prompt_tokens":5}`:              `"prompt_tokens" means nothing on a mark`,
		`{"event":"token","id":"r","n":5}`:             `"n" is not known`,
		`{"event":"end","id":"r","status":"finished"}`: `"status" must be a whole number`,
	} {
		t.Run(line, func(t *testing.T) { play(t, open+line).expectErrors(t, want) })
	}
}

func TestLostLinesMakeNoStall(t *testing.T) {
	var script strings.Builder
	script.WriteString(`{"event":"begin","id":"p","phase":"cut","tokens":9,"from":"x","seq":1}
		{"phase":"mark","from":"x","seq":2}
		{"event":"request","id":"spared","from":"y","seq":1}
		{"event":"request","id":"hit","from":"x","seq":3}
		`)
	for seq := 4; seq < 24; seq++ {
		fmt.Fprintf(&script, `{"event":"token","id":"hit","from":"x","seq":%d}`+"\n", seq)
	}
	script.WriteString(`sleep 2000
		{"event":"token","id":"hit","from":"x","seq":224}
		{"event":"end","id":"hit","from":"x","seq":225}
		{"event":"end","id":"p","from":"x","seq":226}
		{"event":"end","id":"spared","tokens":5,"from":"y","seq":2}
		{"event":"end","id":"never begun","from":"y","seq":3}`)
	p := play(t, script.String())

	p.expectErrors(t, "200 lines", "nothing with its id is open")
	if loss := (*marker.LossError)(nil); !errors.As(p.errs[0], &loss) {
		t.Errorf("the loss is a %T", p.errs[0])
	}
	if got := p.Throughput; got.Stalls != 0 || got.ITLMS != nil || got.Requests != (profile.Requests{OK: 1}) {
		t.Errorf("want only the other sender's request, got %+v", got)
	}
	for _, name := range []string{"cut", "mark"} {
		if g := p.Groups[name]; g.Open != 0 || g.DurationMS != nil || g.Tokens != nil {
			t.Errorf("%s has %+v, want it closed with no duration or tokens", name, g)
		}
	}
}

func TestLossCutsAPhaseAtItsSendersLastLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil)
		remote := r.NewRemote()
		for _, line := range []string{`"phase":"a","seq":1`, `"event":"sync","seq":2`, `"event":"sync","seq":9`} {
			_ = remote.Apply([]byte(`{"from":"x",` + line + `}`)) // The last reports the loss.
			time.Sleep(time.Second)
		}
		testenv.Near(t, "the group's time", &fold(r).Groups["a"].WallS, 1, 0)
	})
}

// The file system fills up and stays full, so no later number shows the loss.
func TestLossOfTheLastLinesLeavesNoRate(t *testing.T) {
	p := play(t, `{"event":"request","id":"whole","from":"y","seq":1}
		{"event":"end","id":"whole","tokens":5,"from":"y","seq":2}
		{"event":"begin","id":"p","phase":"cut","from":"x","seq":1}
		{"event":"request","id":"r","from":"x","seq":2}
		{"event":"token","id":"r","from":"x","seq":3}
		{"event":"lost"}
		{"event":"begin","id":"q","phase":"heard from","from":"y","seq":3}
		sleep 5000
		{"event":"over"}`)
	p.expectErrors(t)
	testenv.Absent(t, "the rate", p.Throughput.OutputTokensPerS)
	testenv.Absent(t, "the total's rate", p.Total.TokensPerS)
	testenv.Mentions(t, p.Notes, "the tokens of 1 request could not all be counted")
	if p.Throughput.Requests != (profile.Requests{OK: 1}) || p.Groups["cut"].Open != 0 || p.Groups["heard from"].Open != 1 {
		t.Errorf("want only what the silent sender had open given up, got %v", p.Run)
	}
}

func TestForwarderDatesEventsByTheirAge(t *testing.T) {
	path := filepath.Join(t.TempDir(), "markers")
	testenv.Check(os.WriteFile(path, nil, 0o600))
	r := testenv.Must(NewForwarder(path))
	before := marker.Now()
	r.forward.emit(marker.Event{Event: marker.Sync}, int64(time.Second))
	after := marker.Now()
	var line []byte
	for len(line) == 0 { // Another goroutine writes it.
		line = testenv.Must(os.ReadFile(path))
	}
	if sent := testenv.Must(marker.Parse(line)).T + int64(time.Second); sent < before || sent > after {
		t.Errorf("a second after the event is %d, want %d to %d", sent, before, after)
	}
}

func TestFirstLinesOfASenderCanBeLost(t *testing.T) {
	play(t, `{"event":"token","id":"a","from":"x","seq":2}`).expectErrors(t, "1 line")
}

func TestLossOfUnnumberedLinesSparesNumberedOnes(t *testing.T) {
	p := play(t, `
		{"event":"request","id":"plain"}
		{"event":"request","id":"numbered","from":"x","seq":1}
		{"event":"lost"}
		{"event":"fail","id":"plain"}
		{"event":"end","id":"numbered","tokens":1,"from":"x","seq":2}`)
	p.expectErrors(t)
	if got := p.Throughput.Requests; got != (profile.Requests{OK: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestLateMarkersKeepTheirDurations(t *testing.T) {
	p := play(t, `
		sleep 1000
		{"event":"sync"}
		{"event":"begin","id":"a","phase":"late","t":@100}
		{"event":"end","id":"a","t":@400}`)
	expectListing(t, p.Run, "late in late, 100 to 400, 0 tokens")
	testenv.Near(t, "the duration", &p.Groups["late"].DurationMS.Max, 300, 1e-9)
	testenv.Mentions(t, p.Notes, "were read over 250 ms late")
}

func TestOnlyLateMarkersAreNoted(t *testing.T) {
	const open = `{"event":"begin","id":"p","phase":"p"}` + "\n" + `{"event":"request","id":"r"}` + "\nsleep 980\n"
	for _, event := range []string{`"phase":"m"`, `"event":"begin","id":"x","phase":"x"`, `"event":"end","id":"p"`, `"event":"token","id":"r"`} {
		for delay, want := range map[int]bool{250: false, 251: true} {
			p := play(t, fmt.Sprintf(`%s{%s,"t":@%d}`, open, event, 1000-delay))
			if got := strings.Contains(strings.Join(p.Notes, " "), "ms late"); got != want {
				t.Errorf("{%s}, %d ms late, gave the notes %q", event, delay, p.Notes)
			}
		}
	}
}

func TestTimesOnAnotherClockGiveWayToArrival(t *testing.T) {
	for _, wrong := range []string{"12.5", "1767225600000000000"} {
		p := play(t, "sleep 50\n"+`{"phase":"a","t":`+wrong+`}`)
		expectListing(t, p.Run, "a in a, 50 to 60, 0 tokens")
		testenv.Mentions(t, p.Notes, "not on the monotonic clock")
	}
}

func TestOnlyAFreshMarkerIsReadAsAnEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		r := NewRecorder(func(dst profile.Values, _ bool) profile.Values {
			reads++
			return dst
		})
		time.Sleep(time.Second)
		r.beginAt("stale", nil, int64(990*time.Millisecond))
		r.beginAt("fresh", nil, int64(991*time.Millisecond))
		if reads != 1 {
			t.Errorf("%d readings, want 1", reads)
		}
		expectListing(t, fold(r), "stale in stale, 990 to 1000, 0 tokens, unfinished", "fresh in fresh, 991 to 1000, 0 tokens, unfinished")
	})
}

func TestRemoteIsBounded(t *testing.T) {
	remote := NewRecorder(nil).NewRemote()
	accepted := func(n int, format string) (count int) {
		for i := range n {
			if remote.Apply(fmt.Appendf(nil, format, i)) == nil {
				count++
			}
		}
		return count
	}
	if got := accepted(40, `{"event":"gauge","name":"g%d","value":1}`) + accepted(40, `{"event":"gauge","name":"g0","value":%d}`); got != 32+40 {
		t.Errorf("%d readings of gauges were taken", got)
	}
	accepted(1, `{"event":"begin","id":"busy%d","phase":"a","from":"busy","seq":1}`)
	if got := 1 + accepted(maxRemoteOpen+5, `{"event":"begin","id":"%d","phase":"a"}`); got != maxRemoteOpen {
		t.Errorf("%d phases were opened", got)
	}
	accepted(maxSenders+5, `{"event":"sync","from":"%d","seq":1}`)
	if accepted(1, `{"event":"sync","from":"%d","seq":2}`) != 1 || len(remote.senders.byName) > maxSenders {
		t.Errorf("%d senders are kept, or one that was forgotten seems to have lost lines", len(remote.senders.byName))
	}
	if accepted(1, `{"event":"sync","from":"busy","seq":1%d}`) != 0 {
		t.Error("a sender with an open phase was forgotten, and its loss with it")
	}
}

// The same program must get the same records whether it keeps its profile or forwards it.
func TestForwardedEqualsDirect(t *testing.T) {
	program := func(r *Recorder) {
		r.Mark("load", Meta("big", make([]int, 5000)))
		r.Mark("")
		span := r.Begin("step", Group("decode"), Tokens(2), Meta("batch", 4))
		span.AddTokens(3)
		span.End()
		span.End()

		var link reply.Link
		timer := r.NewTimer(Link(&link))
		timer.SetID("abc")
		timer.SetAttr("tenant", "t")
		timer.SetLabel("l")
		timer.Reasoning(2)
		timer.Token()
		link.Timer.Chunk(reply.Chunk{Answer: 4})
		link.Timer.Report(reply.Facts{Status: 429})
		timer.Usage(9, 0)
		timer.Cached(0)
		timer.End(errors.New("busy"))
	}
	untimed := func(run *profile.Run) string {
		var b strings.Builder
		for _, p := range run.Phases {
			fmt.Fprintf(&b, "%s %s %d %s %v\n", p.Name, p.Group, p.Tokens, p.Meta, p.Unfinished)
		}
		for _, q := range run.Slowest {
			fmt.Fprintln(&b, q.ID, q.Label, q.Attrs, q.Outcome, q.Status, q.ErrorKind, q.Error, q.Chunks,
				q.PromptTokens, q.HasCached, q.OutputTokens, q.ReasoningTokens)
		}
		return b.String()
	}
	direct := NewRecorder(nil)
	program(direct)

	parent := NewRecorder(nil)
	remote := parent.NewRemote()
	path := filepath.Join(t.TempDir(), "markers")
	testenv.Check(os.WriteFile(path, nil, 0o600))
	program(testenv.Must(NewForwarder(path)))
	var lines string
	for !strings.Contains(lines, `"fail"`) { // On a slow disk, the last lines can be on their way.
		lines = string(testenv.Must(os.ReadFile(path)))
	}
	for line := range strings.Lines(lines) {
		if err := remote.Apply([]byte(line)); err != nil {
			t.Errorf("%v: %s", err, line)
		}
	}

	forwarded := fold(parent)
	if got, want := untimed(forwarded), untimed(fold(direct)); got != want || !strings.Contains(want, "abc") {
		t.Errorf("forwarded:\n%sdirect:\n%s", got, want)
	}
	testenv.Mentions(t, forwarded.Notes, `meta "big" was left out`)
}

func FuzzRemote(f *testing.F) {
	f.Add("load\n" + `{"tokens":2}` + "\n" + `{"event":"begin","id":1,"phase":"a","meta":{"k":[1]},"from":"x","seq":3}`)
	f.Add(`{"event":"request","id":"a","t":1}` + "\n" + `{"event":"token","id":"a","chunk":{"Answer":2,"Choice":1}}` + "\n" + `{"event":"end","id":"a","facts":{"Output":3}}`)
	f.Fuzz(func(t *testing.T, script string) {
		r := NewRecorder(nil)
		remote := r.NewRemote()
		for line := range strings.Lines(script) {
			_ = remote.Apply([]byte(line)) // Most lines are wrong.
		}
		if _, err := json.Marshal(fold(r)); err != nil {
			t.Error(err)
		}
	})
}

// BenchmarkRemoteToken is what scope run spends on each token that a command reports.
func BenchmarkRemoteToken(b *testing.B) {
	remote := NewRecorder(nil).NewRemote()
	testenv.Check(remote.Apply([]byte(`{"event":"request","id":"FSQKY3GP-3"}`)))
	line := fmt.Appendf(nil, `{"event":"token","id":"FSQKY3GP-3","t":%d,"from":"FSQKY3GP","seq":1,"tokens":1}`, marker.Now())
	b.ReportAllocs()
	for b.Loop() {
		testenv.Check(remote.Apply(line))
	}
}
