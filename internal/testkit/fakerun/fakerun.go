// Package fakerun writes recordings of any length with known figures, for tests.
package fakerun

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// What every run holds. A second is one phase, and one request of 45 tokens.
const (
	Hostname = "secret-host"
	UUID     = "GPU-5ecde7ab-0000-0000-0000-00000000000"
	Path     = "/home/someone/models/tiny.gguf"
	// Spike is the resident memory of one tick, two thirds of the way through.
	// The others have under half of that.
	Spike = 3 << 30
	Watts = 200

	// Nasty is a name that each format could take for something else.
	Nasty = "=1+1,\"</script><img src=x onerror=alert(1)>\x1b[2J\u009b|**b**[l](http://e.example) `c` @u\n# h"
)

// A Run describes a recording.
type Run struct {
	Seconds int
	// Hz is 50 unless given.
	Hz            int
	Cards, Groups int
	NoTokens      bool
	Killed        bool
	// Name is that of the run, of its first group, of a gauge and of its requests.
	Name string
}

// Write returns a new directory with the recording, and no run.json.
func (r Run) Write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	f := testenv.Must(os.Create(filepath.Join(dir, store.RecordingFile)))
	defer f.Close()
	r.Hz = cmp.Or(r.Hz, 50)
	r.Groups = cmp.Or(r.Groups, 2)
	r.Name = cmp.Or(r.Name, "demo")
	w := writer{r, profile.NewWriter(f)}
	w.begin(dir)
	for second := range r.Seconds {
		w.second(second)
		if second%10 == 0 {
			testenv.Check(w.out.Flush())
		}
	}
	if !r.Killed {
		w.add(profile.Record{End: true})
	}
	testenv.Check(w.out.Flush())
	return dir
}

type writer struct {
	Run
	out *profile.Writer
}

func (w *writer) add(r profile.Record) { testenv.Check(w.out.Write(r)) }

func (w *writer) begin(id string) {
	cores, memory := 2.0, int64(4<<30)
	w.add(profile.Record{Header: &profile.Header{
		Format: profile.Format, ID: filepath.Base(id), Label: w.Name, Command: []string{"/home/someone/bin/serve", Path},
		StartedAt: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), FastHz: float64(w.Hz), SlowHz: 1,
	}})
	w.add(profile.Record{Host: &profile.Host{Hostname: Hostname, OS: "linux", CPULimitCores: &cores, MemoryLimitBytes: &memory}})
	w.add(profile.Record{Model: &profile.Model{Path: Path, SizeBytes: 1 << 30}})
	w.add(profile.Record{Note: w.Name + ": could not open " + Path + " on " + Hostname})
	for i := range w.Cards {
		w.add(profile.Record{Device: &profile.Device{UUID: fmt.Sprint(UUID, i), Index: i, Name: "Fake H100", Backend: "nvml"}})
	}
}

// second writes the ticks of second n, in which one phase is open throughout, and then its batch.
func (w *writer) second(n int) {
	from := int64(n) * 1e9
	step := int64(1e9) / int64(w.Hz)
	group := w.Name
	if n%w.Groups > 0 {
		group = fmt.Sprint("group-", n%w.Groups)
	}
	open := w.Killed && n == w.Seconds-1
	for i := range w.Hz + 1 {
		t := &profile.Tick{T: from + int64(i)*step, Paced: i > 0}
		spike := n == w.Seconds*2/3 && i == 1
		t.Values = w.values(t.T, spike)
		if i == 0 {
			t.Groups = []profile.Activity{{Group: group, Begun: 1, Open: 1, Since: from}}
		} else if i == w.Hz && !open {
			t.Groups = []profile.Activity{{Group: group, Wall: step, Busy: step, Since: from, Until: t.T}}
		}
		w.add(profile.Record{Tick: t})
		if i == w.Hz/2 || (n == 0 && i == 0) {
			w.slow(t.T)
		}
	}
	b := &profile.Batch{Durations: map[string]*profile.Sketch{group: {}}}
	b.Durations[group].Add(1e9)
	if n < 1000 {
		b.Phases = map[int]profile.Phase{n: {Name: group, Group: group, StartS: float64(n), EndS: float64(n + 1), Unfinished: open}}
	}
	if !w.NoTokens {
		w.request(b, n)
	}
	w.add(profile.Record{Batch: b})
}

func (w *writer) values(now int64, spike bool) (v profile.Values) {
	wave := math.Sin(float64(now) / 1e9 / float64(w.Seconds) * 20)
	rss := int64(1<<30 + wave*(200<<20))
	if spike {
		rss = Spike
	}
	v.Add(series.RSS, rss)
	v.Add(series.File, 700<<20)
	v.Add(series.Heap, 50<<20+now%7e8/20)
	v.Add(series.CPU, now*19/10)
	v.Add(series.Read, min(now, 1e9))
	v.Add(series.Written, 0)
	if !w.NoTokens {
		v.Add(series.Tokens, now/1e9*45+max(now%1e9-100e6, 0)/20e6)
		v.Add(series.OpenRequests, 1)
		v.Add(series.RequestWall, now)
	}
	return v
}

// slow writes the gauge and the cards, which are read once a second.
func (w *writer) slow(now int64) {
	load := (1 + math.Sin(float64(now)/1e9/float64(w.Seconds)*9)) / 2
	w.add(profile.Record{Tick: &profile.Tick{T: now, Source: series.GaugeSource, Values: profile.Values{{Name: w.Name, V: load}}}})
	for i := range w.Cards {
		w.add(profile.Record{Tick: &profile.Tick{T: now, Source: fmt.Sprint(series.GPUPrefix, UUID, i), Values: profile.Values{
			{Name: series.Memory, V: math.Round((float64(i+1) + load) * (1 << 30))}, {Name: series.Utilization, V: load * float64(i+1) / float64(w.Cards)},
			{Name: series.Power, V: Watts}, {Name: series.SMClock, V: 1500 + 50*float64(i)},
		}}})
	}
}

// request adds the request of second n. The one in the middle of the run has a stall.
func (w *writer) request(b *profile.Batch, n int) {
	from := int64(n) * 1e9
	t := &profile.Tally{Requests: profile.Requests{OK: 1}, Wall: 1e9, OutputTokens: 45, DecodeTokens: 44, DecodeTime: 880e6}
	t.TTFT.Add(120e6)
	for i := range int64(44) {
		t.ITL.Add(20e6 + (i*2-43)*1e5)
	}
	b.Requests = t
	b.Labels = map[string]*profile.Tally{w.Name: t}
	b.Listed = []profile.Request{{
		ID:           fmt.Sprint("request-", n),
		Start:        from,
		First:        from + 120e6,
		Last:         from + 1e9,
		End:          from + 1e9,
		Chunks:       45,
		OutputTokens: 45,
		Outcome:      profile.OutcomeOK,
		Label:        w.Name,
		Attrs:        profile.Attrs{}.With("tenant", w.Name),
	}}
	if n == w.Seconds/2 {
		b.Gaps = []profile.Gap{{From: from + 200e6, To: from + 600e6, Usual: 20e6}}
	}
}
