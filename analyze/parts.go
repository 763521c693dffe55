package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

// A part is what a Fold knows beyond the usual when it covers only a stretch of the run.
type part struct {
	// From is when the stretch begins.
	From int64 `json:"from"`
	// PacedFrom is the time of the last regular tick before it.
	PacedFrom int64 `json:"paced_from,omitzero"`
	// OpenBefore is how many requests were open as it began. A tally holds only the change.
	OpenBefore int64 `json:"open_before,omitzero"`
}

// start returns where the Fold begins, which is all zeros for one of the whole run.
func (s *state) start() part {
	if s.Part == nil {
		return part{}
	}
	return *s.Part
}

// Next returns a Fold of the stretch that begins where f ends. It has added up
// nothing yet, but it knows the machine, the last readings and which groups are
// open. The two Folds are independent from then on.
func (f *Fold) Next() *Fold {
	next := foldOf(state{
		Header:     f.Header,
		Host:       f.Host,
		Devices:    slices.Clone(f.Devices),
		Model:      f.Model,
		ClockSteps: slices.Clone(f.ClockSteps),
		Notes:      slices.Clone(f.Notes),
		Part:       &part{From: f.Now, PacedFrom: f.LastPaced, OpenBefore: f.openRequests()},
		Now:        f.Now,
		LastPaced:  f.LastPaced,
		Series:     nextSeries(f.Series),
		Groups:     nextGroups(f.Groups),
		Stalls:     f.nextStalls(),
		Troughs:    f.Troughs.next(),
		Levels:     levels{Last: f.Levels.Last},
	})
	for position, p := range f.Phases {
		// The first phase tells whether the first readings can serve as a baseline.
		if p.Unfinished || position == 0 {
			next.setPhase(position, p)
		}
	}
	next.noteWholeOnly(profile.Record{Window: f.Window, Processes: f.Processes, Hotspots: f.Hotspots})
	return next
}

// noteWholeOnly says which figures a stretch lacks, because their records count from
// the start of the run.
func (f *Fold) noteWholeOnly(r profile.Record) {
	if r.Window != nil {
		f.note("the measured window is known only for the whole run, not for a stretch")
	}
	if len(r.Processes) > 1 { // A single process has the total's figures.
		f.note("the figures of each process are known only for the whole run, not for a stretch")
	}
	if r.Hotspots != nil {
		f.note("hot spots are known only for the whole run, not for a stretch")
	}
}

// openRequests returns how many requests are open, by adding up the tallies.
func (f *Fold) openRequests() int64 {
	open := f.start().OpenBefore
	if f.Requests != nil {
		open += f.Requests.Requests.Open
	}
	return open
}

func nextSeries(streams []stream) []stream {
	next := slices.Clone(streams)
	for i := range next {
		// A card's rise in memory is over its reading before any work, in every stretch.
		if s := &next[i]; s.Name != series.Memory {
			s.First = s.Last
			s.FirstAt = s.At
		}
	}
	return next
}

func nextGroups(groups []*group) []*group {
	next := make([]*group, len(groups))
	for i, g := range groups {
		next[i] = g.next()
	}
	next[0].Count = 1
	return next
}

// nextStalls keeps the recent past, from which a later gap is explained.
func (f *Fold) nextStalls() stalls {
	next := f.Stalls
	next.Worst = nil
	next.Stretches = slices.Clone(next.Stretches)
	next.SlowedCards = slices.Clone(next.SlowedCards)
	next.Timelines = maps.Clone(next.Timelines)
	for name, line := range next.Timelines {
		next.Timelines[name] = slices.Clone(line)
	}
	return next
}

// Merge adds later, which covers a stretch of the same run after that of f. f then
// has the figures of one Fold that was given the records of both. Time between
// the two, if there is any, counts for nothing. later is left as it was.
func (f *Fold) Merge(later *Fold) {
	begin := f.start()
	laterBegin := later.start()
	if f.Part != nil {
		// Whatever happened between the two is kept out of the rates and the counts.
		begin.PacedFrom += laterBegin.PacedFrom - f.LastPaced
		begin.OpenBefore += laterBegin.OpenBefore - f.openRequests()
		f.Part = &begin
	}
	f.Now = later.Now
	f.Paced += later.Paced
	f.LastPaced = later.LastPaced
	f.MaxGap = max(f.MaxGap, later.MaxGap)

	f.mergeFacts(later)
	f.mergeGroups(later, f.mergeSeries(later))
	for position, p := range later.Phases {
		if p.Group != "" {
			f.setPhase(position, p)
		}
	}
	f.mergeRequests(&later.requestSummary)
	f.mergeStalls(later)
	f.mergeLevels(later)
	f.Troughs.merge(&later.Troughs)
	// Only a Fold that was given every record can tell these.
	f.Recent = nil
	f.Busy = busy{}
}

// mergeFacts takes what describes the run from the later Fold, which knows more.
func (f *Fold) mergeFacts(later *Fold) {
	f.Host = later.Host
	f.Devices = slices.Clone(later.Devices)
	f.ClockSteps = slices.Clone(later.ClockSteps)
	f.Model = cmp.Or(later.Model, f.Model)
	f.Exit = cmp.Or(later.Exit, f.Exit)
	f.Failure = cmp.Or(f.Failure, later.Failure)
	f.Ended = later.Ended
	for _, note := range later.Notes {
		f.note(note)
	}
}

// mergeSeries returns the position in f of each of later's series, or -1 for one
// that there is no room for.
func (f *Fold) mergeSeries(later *Fold) (positions []int) {
	for _, s := range later.Series {
		key := seriesKey{s.Source, s.Name}
		i, known := f.seriesByName[key]
		if known {
			f.Series[i].Last = s.Last
			f.Series[i].At = s.At
			f.Series[i].Took = s.Took
		} else {
			i = f.adoptSeries(s)
		}
		positions = append(positions, i)
	}
	// A new gauge can have taken the place of one that was matched before it.
	for i, s := range later.Series {
		if _, kept := f.seriesByName[seriesKey{s.Source, s.Name}]; !kept {
			positions[i] = -1
		}
	}
	return positions
}

// adoptSeries adds a series that only a later Fold has, and returns its position or -1.
func (f *Fold) adoptSeries(s stream) int {
	i, ok := f.placeFor(s.Source)
	if !ok {
		return -1
	}
	f.Series[i] = s
	f.seriesByName[seriesKey{s.Source, s.Name}] = i
	for _, g := range f.Groups {
		if i < len(g.Cells) {
			g.Cells[i] = cell{}
		}
	}
	return i
}

func (f *Fold) mergeGroups(later *Fold, positions []int) {
	f.Groups[0].merge(later.Groups[0], positions)
	f.Groups[0].Count = 1
	for _, g := range f.Groups[1:] {
		g.Open = 0 // The next loop sets this again for the groups that are still open.
	}
	for _, theirs := range later.Groups[1:] {
		if ours := f.group(theirs.Name); ours != nil {
			ours.merge(theirs, positions)
		}
	}
}

func (f *Fold) mergeStalls(later *Fold) {
	theirs := later.settledStalls()
	worst := f.settledStalls()
	f.Stalls = later.nextStalls()
	f.Stalls.Worst = worst
	for _, s := range theirs {
		f.Stalls.Worst = heaviest.KeepGap(f.Stalls.Worst, s, func(s stall) profile.Gap { return s.Gap })
	}
}

// settledStalls returns a copy of the worst stalls, each with what was measured in it.
func (f *Fold) settledStalls() []stall {
	worst := slices.Clone(f.Stalls.Worst)
	for i := range worst {
		if worst[i].During == nil {
			worst[i].During = f.during(worst[i].Gap)
		}
	}
	return worst
}

func (f *Fold) mergeLevels(later *Fold) {
	f.Levels.Last = later.Levels.Last
	for i, theirs := range later.Levels.Sums {
		ours := &f.Levels.Sums[i]
		ours.Wall += theirs.Wall
		ours.Busy += theirs.Busy
		ours.Tokens += theirs.Tokens
	}
}

// What a summary keeps.
const (
	summarySlowest = 20
	summaryFailed  = 10
	summaryBuckets = 6
)

// Summary is like [Fold.Checkpoint], but small enough to store for every minute of
// a long run. It keeps every total and distribution. It leaves out the header,
// and what is needed only to go on folding. Of the labels and of each attribute, it
// keeps that many of the heaviest values, and adds up the others as one.
func (f *Fold) Summary(values int) (profile.Record, error) {
	s := f.state
	s.Header = profile.Header{}
	s.Recent = nil
	s.Busy = busy{}
	s.Stalls = stalls{Worst: f.settledStalls()}
	s.Troughs = f.Troughs.thinned(summaryBuckets)
	s.Groups = slices.Concat(f.Groups[:1], slices.DeleteFunc(slices.Clone(f.Groups[1:]), (*group).idle))
	s.requestSummary = requestSummary{}
	s.mergeRequests(&f.requestSummary)
	s.trimRequests(values, summarySlowest, summaryFailed)
	return s.record()
}
