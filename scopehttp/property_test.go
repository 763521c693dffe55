package scopehttp_test

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var (
	streamCount = flag.Int("streams", 520, "how many streams the property test draws")
	firstSeed   = flag.Int("seed", 0, "the seed of its first stream")
)

// A drawn is a reply whose true timing is known: after its prefill, each choice
// gets one token in every period.
type drawn struct {
	fakestream.Reply
	format fakestream.Format
	random *rand.Rand
	period time.Duration

	thinking, answer string // the shapes of its two parts
	// An event holds from leastPerEvent to mostPerEvent tokens.
	leastPerEvent, mostPerEvent int
	eventsPerWrite              int
	// isBurst means that a proxy held all of it back until its end.
	isBurst bool
}

func (d *drawn) String() string {
	return fmt.Sprintf("%s, %s usage, thinking %s, answer %s, %d choices, %d to %d tokens an event, %d events a write, burst %t",
		d.format.Name, d.Convention, d.thinking, d.answer, d.Choices(), d.leastPerEvent, d.mostPerEvent, d.eventsPerWrite, d.isBurst)
}

// vocabulary has the lengths of real tokens: words, parts of words, digits,
// punctuation and other scripts.
var vocabulary = strings.Split(` the| of| and| a| to| in| is| that| it| for| model| token| server| quickly| between|`+
	` understand| light| water| which| there| people| because|ing|ed|s|ly|tion|,|.|.`+"\n\n"+`| (|)| "| 1|42| é|世界| would| not| with`, "|")

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (d *drawn) between(low, high int) int { return low + d.random.IntN(high-low+1) }

func (d *drawn) can(kind fakestream.Kind) bool { return slices.Contains(d.format.Kinds, kind) }

func (d *drawn) words(n int) string {
	var text strings.Builder
	for range n {
		text.WriteString(pick(d.random, vocabulary...))
	}
	return text.String()
}

func draw(seed int) *drawn {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	d := &drawn{format: fakestream.Formats[seed%len(fakestream.Formats)], random: random}
	if random.IntN(4) == 0 {
		d.format = fakestream.Chat // It has the most conventions.
	}
	d.Convention = pick(random, d.format.Conventions...)
	d.Prompt = d.between(10, 400)
	d.Cached = pick(random, 0, d.Prompt/2)
	d.period = ms(d.between(4, 20))
	d.mostPerEvent = pick(random, 1, 1, 1, 2, 4, 12)
	d.leastPerEvent = pick(random, 1, d.mostPerEvent)
	d.eventsPerWrite = pick(random, 1, 1, 1, 3)
	d.isBurst = random.IntN(25) == 0
	d.chooseShapes()

	choices := 1
	if d.thinking == "none" && random.IntN(2) == 0 {
		choices = d.between(1, d.format.MaxChoices)
	}
	prefill := ms(d.between(30, 400))
	for choice := range choices {
		d.generate(&cursor{choice: choice, now: prefill})
	}
	slices.SortStableFunc(d.Deltas, func(a, b fakestream.Delta) int { return cmp.Compare(a.At, b.At) })
	return d
}

func (d *drawn) chooseShapes() {
	thinking := []string{"none", "none"}
	if d.can(fakestream.Reasoning) {
		thinking = append(thinking, "streamed")
	}
	if d.can(fakestream.Summary) {
		thinking = append(thinking, "hidden", "summary")
	}
	d.thinking = pick(d.random, thinking...)

	answers := []string{"text", "text", "text"}
	if d.can(fakestream.Call) {
		answers = append(answers, "whole calls", "text and a whole call")
	}
	if d.can(fakestream.Arguments) {
		answers = append(answers, "streamed call")
	}
	if d.can(fakestream.Textless) && d.thinking == "none" {
		answers = append(answers, "held text")
	}
	d.answer = pick(d.random, answers...)
}

// A cursor is how far one choice has got.
type cursor struct {
	choice int
	now    time.Duration
}

// send has the model make some tokens, and sends them in one event.
func (d *drawn) send(c *cursor, kind fakestream.Kind, tokens int, text string) {
	c.now += time.Duration(tokens) * d.period
	d.Deltas = append(d.Deltas, fakestream.Delta{At: c.now, Choice: c.choice, Kind: kind, Text: text, Tokens: tokens})
}

// stream sends some tokens in as many events as they need.
func (d *drawn) stream(c *cursor, kind fakestream.Kind, tokens int) {
	for tokens > 0 {
		n := min(tokens, d.between(d.leastPerEvent, d.mostPerEvent))
		text := d.words(n)
		if kind == fakestream.Textless {
			text = ""
		}
		d.send(c, kind, n, text)
		tokens -= n
	}
}

// callFrame is how many tokens a tool call takes beyond those of its arguments.
const callFrame = 12

func (d *drawn) wholeCall(c *cursor) {
	n := d.between(5, 40)
	d.send(c, fakestream.Call, callFrame+n, `{"q":`+strconv.Quote(d.words(n))+`}`)
}

func (d *drawn) generate(c *cursor) {
	length := d.between(20, 90)
	switch d.thinking {
	case "streamed":
		d.stream(c, fakestream.Reasoning, d.between(10, 60))
	case "hidden", "summary":
		d.think(c, length)
	}
	switch d.answer {
	case "text":
		d.stream(c, fakestream.Answer, length)
	case "held text":
		d.stream(c, fakestream.Textless, d.between(8, 30))
		d.stream(c, fakestream.Answer, length)
	case "whole calls":
		for range d.between(1, 3) {
			d.wholeCall(c)
		}
	case "text and a whole call":
		d.stream(c, fakestream.Answer, length)
		d.wholeCall(c)
	case "streamed call":
		d.send(c, fakestream.Call, callFrame, "")
		d.stream(c, fakestream.Arguments, length)
	}
}

// think has the model reason unseen, and send a summary of that if it is to.
func (d *drawn) think(c *cursor, answerLength int) {
	d.Hidden = d.between(10, 150)
	if d.Convention == fakestream.NoDetails {
		// Nothing on the wire can tell a little unnamed reasoning from denser text.
		d.Hidden = 2*answerLength + 200
	}
	took := time.Duration(d.Hidden) * d.period
	if d.thinking == "summary" {
		parts := d.between(2, 8)
		for i := range parts {
			when := c.now + ms(int(took.Milliseconds())*(i+parts)/(2*parts))
			d.Deltas = append(d.Deltas, fakestream.Delta{At: when, Kind: fakestream.Summary, Text: d.words(d.mostPerEvent)})
		}
	}
	c.now += took
}

// writes returns the body as the network delivers it. Events that are due at the
// same time come together, and a slow reader gets several times' worth at once.
func (d *drawn) writes() []fakestream.Write {
	var writes []fakestream.Write
	times := 0
	for _, event := range d.format.Encode(d.Reply) {
		if d.isBurst {
			event.At = d.End()
		}
		last := len(writes) - 1
		if last >= 0 && event.At > writes[last].At {
			times++
		}
		if last < 0 || (event.At > writes[last].At && times%d.eventsPerWrite == 1%d.eventsPerWrite) {
			writes = append(writes, event)
			continue
		}
		writes[last].At = event.At
		writes[last].Data += event.Data
	}
	return writes
}

// body gives each write at its time. The start of each comes a moment early, so
// that events are cut at any byte.
func (d *drawn) body() io.Reader {
	var script []at
	for _, w := range d.writes() {
		when := int(w.At.Milliseconds())
		if cut := d.random.IntN(30); cut > 0 && cut < len(w.Data) {
			script = append(script, at{when - 1, w.Data[:cut]})
			w.Data = w.Data[cut:]
		}
		script = append(script, at{when, w.Data})
	}
	return timed(script...)
}

// trueTTFT returns when the first token that shows on the wire arrived.
func (d *drawn) trueTTFT() time.Duration {
	first := slices.IndexFunc(d.Deltas, func(delta fakestream.Delta) bool {
		return delta.Kind != fakestream.Textless || d.Convention == fakestream.Running
	})
	writes := d.writes()
	carrier := slices.IndexFunc(writes, func(w fakestream.Write) bool { return w.At >= d.Deltas[first].At })
	return writes[carrier].At
}

// isExact reports whether the wire tells how many tokens each chunk holds.
// Otherwise the first chunk's size is estimated from its share of the text.
func (d *drawn) isExact() bool {
	if d.eventsPerWrite > 1 && d.Choices() > 1 {
		return false // A choice's last token can wait for those of the others.
	}
	isCounted := d.Convention == fakestream.Running && d.Choices() == 1
	return isCounted || (d.mostPerEvent == 1 && d.answer == "text")
}

// isPlain reports whether the stream is of the kind that must have a rate.
func (d *drawn) isPlain() bool {
	namesReasoning := d.Hidden == 0 || (d.Convention != fakestream.NoDetails && d.Convention != fakestream.NoUsage)
	mixesSummary := d.thinking == "summary" && d.eventsPerWrite > 1
	return d.mostPerEvent == 1 && d.answer == "text" && namesReasoning && !mixesSummary && !d.isBurst
}

// check compares a request's record with the truth, and returns its rate's error.
func (d *drawn) check(t *testing.T, name string, r profile.Request) (rateError float64) {
	t.Helper()
	want := d.Counts()
	equal(t, name+": outcome", r.Outcome, profile.OutcomeOK)
	ttft, _ := r.TTFT()
	equal(t, name+": TTFT", ttft, d.trueTTFT())
	if (r.Latency() - d.End()).Abs() > time.Millisecond {
		t.Errorf("%s: latency = %v, want %v", name, r.Latency(), d.End())
	}
	if d.Convention != fakestream.NoUsage {
		equal(t, name+": output", r.OutputTokens, int64(want.Output))
		equal(t, name+": prompt", r.PromptTokens, int64(d.Prompt))
	}
	if r.HasCached {
		equal(t, name+": cached", r.CachedTokens, int64(d.Cached))
	}
	if r.ReasoningTokens > 0 && d.Convention != fakestream.NoUsage {
		equal(t, name+": reasoning", r.ReasoningTokens, int64(want.Reasoning))
	}

	if r.TPOT == 0 {
		if d.isPlain() {
			t.Errorf("%s: no TPOT", name)
		}
		return 0
	}
	tolerance := 0.15
	if d.isExact() {
		tolerance = 0.001
	}
	rateError = math.Abs(float64(r.TPOT)/float64(d.period) - 1)
	if rateError > tolerance {
		t.Errorf("%s: TPOT = %v, want %v", name, time.Duration(r.TPOT), d.period)
	}
	return rateError
}

// Streams are drawn over every dialect, chunking, number of choices and usage
// convention. No figure may be present and wrong, and most must be present.
func TestNoFigureIsPresentAndWrong(t *testing.T) {
	if testenv.Race {
		t.Skip("slow under the race detector; TestThousandOpenStreams covers concurrent streams")
	}
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		streams := map[string]*drawn{}
		m := measureOnFakeClock(t, func() {
			var wg sync.WaitGroup
			for i := range *streamCount {
				seed := *firstSeed + i
				d := draw(seed)
				streams[strconv.Itoa(seed)] = d
				r := postTo(d.format.Path)
				r.Header.Set("X-Request-Id", strconv.Itoa(seed))
				wg.Go(func() { pass(r, reply{http.StatusOK, d.format.ContentType, d.body()}) })
			}
			wg.Wait()
		})
		equal(t, "requests", len(m.records), *streamCount)

		var rateErrors []float64
		for _, r := range m.records {
			d := streams[r.ID]
			rateError := d.check(t, fmt.Sprintf("seed %s (%v)", r.ID, d), r)
			if r.TPOT > 0 {
				rateErrors = append(rateErrors, rateError)
			}
		}
		if len(rateErrors) < *streamCount*3/5 {
			t.Fatalf("only %d of %d streams have a rate", len(rateErrors), *streamCount)
		}
		slices.Sort(rateErrors)
		n := len(rateErrors)
		t.Logf("%d of %d streams have a rate; its error is %.1f%% at the median, %.1f%% at p99 and %.1f%% at most",
			n, *streamCount, 100*rateErrors[n/2], 100*rateErrors[n*99/100], 100*rateErrors[n-1])

		var explained int64
		for _, count := range m.Throughput.Unrated {
			explained += count
		}
		testenv.Near(t, "absent rates with a reason", &explained, float64(*streamCount-n), 0)
	})
}
