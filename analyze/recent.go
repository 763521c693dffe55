package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// The recent past is the last few slots of time, the newest still filling.
const (
	slotTime = 30e9
	numSlots = 10
)

type slot struct {
	Number   int64          `json:"number"` // since the start of the run
	Requests *profile.Tally `json:"requests,omitzero"`
	RSSPeak  float64        `json:"rss_peak,omitzero"`
	CPU      *point         `json:"cpu,omitzero"` // its first reading
}

func (f *Fold) slot() *slot {
	number := f.Now / slotTime
	if n := len(f.Recent); n == 0 || f.Recent[n-1].Number < number {
		f.Recent = append(slices.DeleteFunc(f.Recent, func(s slot) bool { return s.Number <= number-numSlots }), slot{Number: number})
	}
	return &f.Recent[len(f.Recent)-1]
}

func (f *Fold) followRecent(values profile.Values) {
	s := f.slot()
	for _, v := range values {
		switch {
		case v.Name == series.RSS || v.Name == series.RSSReached:
			s.RSSPeak = max(s.RSSPeak, v.V)
		case v.Name == series.CPU && s.CPU == nil:
			s.CPU = &point{f.Now, v.V}
		}
	}
}

// recent is nil while the run is no longer than the window.
func (f *Fold) recent() *profile.Recent {
	first := f.Now/slotTime - numSlots + 1
	if first <= 0 {
		return nil
	}
	r := &profile.Recent{WindowS: float64(f.Now-first*slotTime) / 1e9}
	var requests *profile.Tally
	var peak float64
	for _, s := range f.Recent {
		if s.Number < first {
			continue
		}
		requests, peak = merged(requests, s.Requests), max(peak, s.RSSPeak)
		if i, ok := f.seriesByName[seriesKey{"", series.CPU}]; ok && r.CoresMean == nil && s.CPU != nil {
			r.CoresMean = over(ptr(f.Series[i].Last-s.CPU.V), ptr(float64(f.Series[i].At-s.CPU.T)))
		}
	}
	if peak > 0 {
		r.RSSPeakBytes = whole(&peak)
	}
	if r.Throughput = throughput(requests); requests != nil && f.Requests != nil {
		r.Throughput.Requests.Open = f.Requests.Requests.Open // the slots hold only its changes
	}
	return r
}
