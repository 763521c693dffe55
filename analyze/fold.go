// Package analyze folds a profile's records into a [profile.Run].
//
// It stands between the parts that measure, which make records, and package
// diagnose, which reads the Run. To fold is to add each record to a running
// summary, a [Fold], and then forget the record. The fold has no clock and does
// no I/O, and its memory does not grow with the length of the run. The same code
// follows a live profile and replays a recording, so both give the same result.
//
// These terms are used throughout:
//
//   - A tick is a record of the readings taken at one moment.
//   - A series is the readings of one value, such as resident memory, over time.
//   - A group is the phases that share a name. The whole run counts as a group
//     that is always open. A cell is one group's share of one series.
//   - A checkpoint is a Fold's state, written as a record.
//   - A stretch is a part of a run's time. [Fold.Next] begins a Fold of the
//     stretch that follows, and [Fold.Merge] joins the Folds of two stretches.
package analyze

import (
	"slices"

	"github.com/scope/scope/profile"
)

// These caps are above what scope writes. They bound what a foreign file can cost.
const (
	maxGroups     = 600
	maxPhases     = 2000
	maxSeries     = 1024
	maxDevices    = 64
	maxGauges     = 72
	maxName       = 300
	maxNotes      = 200
	maxClockSteps = 100
	// maxCardGroups bounds groups times devices, which a checkpoint's size goes by.
	maxCardGroups = 16 * maxGroups
)

// A Fold is the running summary of a series of records. It is not safe for
// concurrent use.
type Fold struct {
	state
	groupByName  map[string]*group
	seriesByName map[seriesKey]int
	active       []*group // reused by each tick, to save allocations
}

// state is what a checkpoint holds. Its JSON names are part of the recording
// format: add to them, but never rename one. A new field must also be handled by
// [Fold.Next] and [Fold.Merge]. Times are nanoseconds since the start of the run.
type state struct {
	Header     profile.Header               `json:"header,omitzero"`
	Host       profile.Host                 `json:"host"`
	Devices    []profile.Device             `json:"devices,omitempty"`
	Model      *profile.Model               `json:"model,omitzero"`
	Exit       *profile.Exit                `json:"exit,omitzero"`
	Window     *profile.Window              `json:"window,omitzero"`
	Processes  []profile.Process            `json:"processes,omitempty"`
	Hotspots   map[string][]profile.Hotspot `json:"hotspots,omitempty"`
	ClockSteps []profile.ClockStep          `json:"clock_steps,omitempty"`
	Notes      []string                     `json:"notes,omitempty"`
	Failure    string                       `json:"failure,omitempty"`
	Ended      bool                         `json:"ended,omitzero"`

	// Part is nil unless the Fold covers only a stretch of the run.
	Part *part `json:"part,omitzero"`
	// Now is the time of the latest tick.
	Now int64 `json:"now"`
	// Paced counts the sampler's regular ticks. LastPaced is the time of the
	// latest, and MaxGap the longest time between two.
	Paced     int64 `json:"paced"`
	LastPaced int64 `json:"last_paced"`
	MaxGap    int64 `json:"max_gap"`

	Series []stream `json:"series"`
	// Groups starts with the whole run, as a group that is always open.
	Groups []*group `json:"groups"`
	// Phases are those that were recorded one by one, by their position in that list.
	Phases []profile.Phase `json:"phases,omitempty"`

	requestSummary
	Recent  []slot  `json:"recent,omitempty"`
	Stalls  stalls  `json:"stalls,omitzero"`
	Troughs troughs `json:"troughs,omitzero"`
	Levels  levels  `json:"levels,omitzero"`
	Busy    busy    `json:"busy,omitzero"`
}

// New returns a Fold of no records.
func New() *Fold {
	total := &group{Name: profile.TotalName, Count: 1, Open: 1}
	return foldOf(state{Groups: []*group{total}})
}

// foldOf returns a Fold that goes on from s.
func foldOf(s state) *Fold {
	f := &Fold{state: s, groupByName: map[string]*group{}, seriesByName: map[seriesKey]int{}}
	for _, g := range f.Groups[1:] {
		f.groupByName[g.Name] = g
	}
	for i, s := range f.Series {
		f.seriesByName[seriesKey{s.Source, s.Name}] = i
	}
	return f
}

// Add folds in one record, and keeps no reference to a tick. It fails only on
// a checkpoint that cannot be read, which leaves the Fold as it was.
func (f *Fold) Add(r profile.Record) error {
	switch {
	case r.Tick != nil:
		f.tick(r.Tick)
	case r.Batch != nil:
		f.batch(r.Batch)
	case f.Part != nil && (r.Window != nil || r.Processes != nil || r.Hotspots != nil):
		f.noteWholeOnly(r)
	case r.Header != nil:
		f.Header = *r.Header
	case r.Host != nil:
		f.Host = *r.Host
	case r.Device != nil:
		f.addDevice(r.Device)
	case r.Exit != nil:
		f.Exit = r.Exit
	case r.Window != nil:
		f.Window = r.Window
	case r.Processes != nil:
		f.Processes = boundedProcesses(r.Processes)
	case r.Hotspots != nil:
		f.Hotspots = r.Hotspots
	case r.Model != nil:
		f.Model = r.Model
	case r.Clock != nil:
		f.addClockStep(*r.Clock)
	case r.Note != "":
		f.note(r.Note)
	case r.Failure != "" && f.Failure == "":
		f.Failure = r.Failure
	case r.Checkpoint != nil:
		return f.restore(r.Checkpoint)
	case r.End:
		f.Ended = true
	}
	return nil
}

func (f *Fold) addDevice(d *profile.Device) {
	if len(f.Devices) < maxDevices && len(d.UUID) <= maxName {
		f.Devices = append(f.Devices, *d)
	}
}

// addClockStep keeps the latest steps, since those are what recent times go by.
func (f *Fold) addClockStep(step profile.ClockStep) {
	if len(f.ClockSteps) >= maxClockSteps {
		f.ClockSteps = slices.Delete(f.ClockSteps, 0, 1)
		f.note("the wall clock stepped so often that its first steps were dropped, so times of day from back then may be off")
	}
	f.ClockSteps = append(f.ClockSteps, step)
}

func (f *Fold) note(note string) {
	if len(f.Notes) < maxNotes && !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

func (f *Fold) tick(t *profile.Tick) {
	// Time never runs backwards, whatever a file says.
	elapsed := max(t.T-f.Now, 0)
	f.Now += elapsed
	if t.Paced {
		f.Paced++
		f.Stalls.paced(f.LastPaced, f.Now, f.tickHz())
		f.MaxGap = max(f.MaxGap, f.Now-f.LastPaced)
		f.LastPaced = f.Now
	}

	// The groups come first, because readings are shared out by who was open.
	for i := range t.Groups {
		activity := &t.Groups[i]
		if g := f.group(activity.Group); g != nil {
			g.apply(activity)
			f.Troughs.count(g, activity.Begun)
			f.Stalls.activity(g, activity)
		}
	}
	for _, g := range f.Groups {
		g.carry(elapsed, t.Overlap)
	}

	f.readings(t)
	f.followStalls(t)
	if t.Source == "" {
		f.Levels.add(t.Values)
		f.followTroughs(t.Values)
	}
	if t.Source == "" && f.Part == nil {
		f.Busy.add(f.Now, t.Values)
		f.followRecent(t.Values)
	}
}

// group returns the group of that name, and adds it if it is new. It returns nil
// for a group that cannot be added.
func (f *Fold) group(name string) *group {
	g := f.groupByName[name]
	if g == nil && len(f.Groups) < maxGroups && name != profile.TotalName {
		// Room for the series so far spares hundreds of groups from growing step by step.
		g = &group{Name: name, Cells: make([]cell, 0, min(len(f.Series), usualSeries))}
		f.Groups = append(f.Groups, g)
		f.groupByName[name] = g
	}
	return g
}

func (f *Fold) batch(b *profile.Batch) {
	for position, p := range b.Phases {
		f.setPhase(position, p)
	}
	for name, durations := range b.Durations {
		if g := f.groupByName[name]; g != nil && durations != nil {
			g.Durations.Merge(durations)
		}
	}
	for _, gap := range b.Gaps {
		f.addGap(gap)
	}
	f.addRequests(b)
	f.addRecent(b.Requests)
}

func (f *Fold) setPhase(position int, p profile.Phase) {
	if position < 0 || position >= maxPhases {
		return
	}
	if missing := position + 1 - len(f.Phases); missing > 0 {
		f.Phases = append(f.Phases, make([]profile.Phase, missing)...)
	}
	f.Phases[position] = p
}

// latest returns the last reading of a series of the process, if there has been one.
func (f *Fold) latest(name string) (stream, bool) {
	i, ok := f.seriesByName[seriesKey{"", name}]
	if !ok {
		return stream{}, false
	}
	return f.Series[i], true
}
