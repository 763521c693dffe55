// Package analyze folds a profile's records into a [profile.Run].
//
// The fold is pure: it has no clock and does no I/O, and its memory does not
// grow with the length of the run. The same code follows a live profile and
// replays a recording, so both give the same result.
package analyze

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/scope/scope/profile"
)

// These are above what scope writes. They bound what a foreign file can cost.
const (
	maxGroups  = 600
	maxPhases  = 2000
	maxSeries  = 1024
	maxDevices = 64
	maxLabels  = 128
	maxGauges  = 72
	maxName    = 300
	// maxCardGroups bounds groups times devices, which a checkpoint's size goes by.
	maxCardGroups = 16 * maxGroups
	maxNotes      = 200
)

// A Fold is the running summary of a series of records. It is not safe for
// concurrent use.
type Fold struct {
	state
	groupByName  map[string]*group
	seriesByName map[seriesKey]int
	active       []*group // scratch
}

// state is what a checkpoint holds. Its JSON names are part of the recording
// format: add to them, but never rename one.
type state struct {
	Header   profile.Header               `json:"header"`
	Host     profile.Host                 `json:"host"`
	Devices  []profile.Device             `json:"devices,omitempty"`
	Model    *profile.Model               `json:"model,omitzero"`
	Exit     *profile.Exit                `json:"exit,omitzero"`
	Window   *profile.Window              `json:"window,omitzero"`
	Hotspots map[string][]profile.Hotspot `json:"hotspots,omitempty"`
	Notes    []string                     `json:"notes,omitempty"`
	Failure  string                       `json:"failure,omitempty"`
	Ended    bool                         `json:"ended,omitzero"`

	Now       int64 `json:"now"`
	Paced     int64 `json:"paced"`
	LastPaced int64 `json:"last_paced"`
	MaxGap    int64 `json:"max_gap"`

	Series []stream `json:"series"`
	// Groups starts with the whole run, as a group that is always open.
	Groups   []*group        `json:"groups"`
	Phases   []profile.Phase `json:"phases,omitempty"`
	Requests *profile.Tally  `json:"requests,omitzero"`

	Labels   map[string]*profile.Tally `json:"labels,omitempty"`
	Upstream *profile.Tally            `json:"upstream,omitzero"`
	Recent   []slot                    `json:"recent,omitempty"`
	Stalls   stalls                    `json:"stalls,omitzero"`
	Troughs  troughs                   `json:"troughs,omitzero"`
	Levels   levels                    `json:"levels,omitzero"`
	Busy     busy                      `json:"busy,omitzero"`
}

// New returns a Fold of no records.
func New() *Fold {
	f := &Fold{state: state{Groups: []*group{{Name: profile.TotalName, Count: 1, Open: 1}}}}
	f.index()
	return f
}

func (f *Fold) index() {
	f.groupByName, f.seriesByName = map[string]*group{}, map[seriesKey]int{}
	for _, g := range f.Groups[1:] {
		f.groupByName[g.Name] = g
	}
	for i, s := range f.Series {
		f.seriesByName[seriesKey{s.Source, s.Name}] = i
	}
}

// Add folds in one record, and keeps no reference to a tick. It fails only on
// a checkpoint that cannot be read, which leaves the Fold as it was.
func (f *Fold) Add(r profile.Record) error {
	switch {
	case r.Tick != nil:
		f.tick(r.Tick)
	case r.Batch != nil:
		f.batch(r.Batch)
	case r.Header != nil:
		f.Header = *r.Header
	case r.Host != nil:
		f.Host = *r.Host
	case r.Device != nil && len(f.Devices) < maxDevices && len(r.Device.UUID) <= maxName:
		f.Devices = append(f.Devices, *r.Device)
	case r.Exit != nil:
		f.Exit = r.Exit
	case r.Window != nil:
		f.Window = r.Window
	case r.Hotspots != nil:
		f.Hotspots = r.Hotspots
	case r.Model != nil:
		f.Model = r.Model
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

func (f *Fold) note(note string) {
	if len(f.Notes) < maxNotes && !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

func (f *Fold) tick(t *profile.Tick) {
	elapsed := max(t.T-f.Now, 0)
	f.Now += elapsed
	if t.Paced {
		f.Paced++
		f.Stalls.paced(f.LastPaced, f.Now, f.Header.FastHz)
		f.MaxGap = max(f.MaxGap, f.Now-f.LastPaced)
		f.LastPaced = f.Now
	}
	for i := range t.Groups {
		if g := f.group(t.Groups[i].Group); g != nil {
			g.apply(&t.Groups[i])
			f.Troughs.count(g, t.Groups[i].Begun)
			f.Stalls.activity(g, &t.Groups[i])
		}
	}
	for _, g := range f.Groups {
		g.carry(elapsed, t.Overlap)
	}
	f.readings(t)
	f.followStalls(t)
	if t.Source == "" {
		f.Levels.add(t.Values)
		f.Busy.add(f.Now, t.Values)
		f.followTroughs(t.Values)
		f.followRecent(t.Values)
	}
}

func (f *Fold) group(name string) *group {
	g := f.groupByName[name]
	if g == nil && len(f.Groups) < maxGroups && name != profile.TotalName {
		g = &group{Name: name}
		f.Groups, f.groupByName[name] = append(f.Groups, g), g
	}
	return g
}

func (f *Fold) batch(b *profile.Batch) {
	for i, p := range b.Phases {
		if i < 0 || i >= maxPhases {
			continue
		}
		if i >= len(f.Phases) {
			f.Phases = append(f.Phases, make([]profile.Phase, i+1-len(f.Phases))...)
		}
		f.Phases[i] = p
	}
	for name, durations := range b.Durations {
		if g := f.groupByName[name]; g != nil && durations != nil {
			g.Durations.Merge(durations)
		}
	}
	for _, gap := range b.Gaps {
		f.addGap(gap)
	}
	f.Requests, f.Upstream = merged(f.Requests, b.Requests), merged(f.Upstream, b.Upstream)
	slot := f.slot()
	slot.Requests = merged(slot.Requests, b.Requests)
	for label, tally := range b.Labels {
		if f.Labels == nil {
			f.Labels = map[string]*profile.Tally{}
		}
		if tally != nil && (f.Labels[label] != nil || len(f.Labels) < maxLabels) {
			f.Labels[label] = merged(f.Labels[label], tally)
		}
	}
}

// merged adds more to sum. Either may be nil.
func merged(sum, more *profile.Tally) *profile.Tally {
	if more == nil {
		return sum
	}
	if sum == nil {
		sum = &profile.Tally{}
	}
	sum.Merge(more)
	return sum
}

// Checkpoint returns a record that stands for all those added so far.
func (f *Fold) Checkpoint() (profile.Record, error) {
	data, err := json.Marshal(&f.state)
	if err != nil {
		return profile.Record{}, fmt.Errorf("writing a checkpoint: %w", err)
	}
	return profile.Record{Checkpoint: data}, nil
}

func (f *Fold) restore(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("reading a checkpoint: %w", err)
	}
	if len(s.Groups) == 0 || len(s.Groups) > maxGroups || slices.Contains(s.Groups, nil) || len(s.Series) > maxSeries || !s.Stalls.valid() ||
		len(s.Devices) > maxDevices || len(s.Phases) > maxPhases || len(s.Labels) > maxLabels || s.gaugeCount() > maxGauges ||
		slices.ContainsFunc(s.Series, func(st stream) bool { return len(st.Name)+len(st.Source) > 2*maxName }) ||
		slices.ContainsFunc(s.Devices, func(d profile.Device) bool { return len(d.UUID) > maxName }) {
		return errors.New("reading a checkpoint: its groups or series are malformed")
	}
	f.state = s
	f.index()
	return nil
}
