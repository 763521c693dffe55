package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// The recent past is the last numSlots slots of time, of which the newest is
// still filling. Only a Fold of the whole run follows it.
const (
	slotTime = 30e9
	numSlots = 10
)

// A slot is what happened in slotTime nanoseconds.
type slot struct {
	Number   int64          `json:"number"` // counted from the start of the run
	Requests *profile.Tally `json:"requests,omitzero"`
	RSSPeak  float64        `json:"rss_peak,omitzero"`
	CPU      *point         `json:"cpu,omitzero"` // the first reading of CPU time in it
}

// currentSlot returns the slot that is filling, and drops those that have grown too old.
func (f *Fold) currentSlot() *slot {
	number := f.Now / slotTime
	if len(f.Recent) == 0 || f.Recent[len(f.Recent)-1].Number < number {
		f.Recent = slices.DeleteFunc(f.Recent, func(s slot) bool { return s.Number <= number-numSlots })
		f.Recent = append(f.Recent, slot{Number: number})
	}
	return &f.Recent[len(f.Recent)-1]
}

func (f *Fold) addRecent(requests *profile.Tally) {
	if f.Part == nil {
		s := f.currentSlot()
		s.Requests = addTally(s.Requests, requests)
	}
}

func (f *Fold) followRecent(values profile.Values) {
	s := f.currentSlot()
	for _, v := range values {
		switch {
		case v.Name == series.RSS || v.Name == series.RSSReached:
			s.RSSPeak = max(s.RSSPeak, v.V)
		case v.Name == series.CPU && s.CPU == nil:
			s.CPU = &point{f.Now, v.V}
		}
	}
}

// recent returns the figures of the recent past. It returns nil while that is the whole run.
func (f *Fold) recent() *profile.Recent {
	first := f.Now/slotTime - numSlots + 1
	if first <= 0 || len(f.Recent) == 0 {
		return nil
	}
	var requests *profile.Tally
	var peak float64
	var firstCPU *point
	for _, s := range f.Recent {
		if s.Number < first {
			continue
		}
		requests = addTally(requests, s.Requests)
		peak = max(peak, s.RSSPeak)
		if firstCPU == nil {
			firstCPU = s.CPU
		}
	}

	r := &profile.Recent{WindowS: float64(f.Now-first*slotTime) / 1e9}
	if cpu, ok := f.latest(series.CPU); ok && firstCPU != nil {
		r.CoresMean = over(ptr(cpu.Last-firstCPU.V), ptr(float64(cpu.At-firstCPU.T)))
	}
	if peak > 0 {
		r.RSSPeakBytes = whole(&peak)
	}
	if requests != nil {
		r.Throughput = ptr(requests.Throughput())
		r.Throughput.Requests.Open = f.openRequests() // The slots hold only its changes.
	}
	return r
}
