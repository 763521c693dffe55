package merge

import (
	"github.com/scope/scope/profile"
)

func (m *merger) mergeRequests() {
	labels := map[string]bool{}
	for _, r := range m.ranks {
		if r.Sums == nil {
			r.Sums = &profile.Sums{}
		}
		if r.Throughput != nil && r.Sums.Requests == nil {
			m.note("requests are left out where a rank's run.json has no sums")
		}
		for label := range r.Sums.Labels {
			labels[label] = true
		}
	}
	m.Sums.Requests, m.Throughput = m.mergeTallies("requests", func(s *profile.Sums) *profile.Tally { return s.Requests })
	m.Sums.Upstream, m.Upstream = m.mergeTallies("upstream", func(s *profile.Sums) *profile.Tally { return s.Upstream })
	m.Sums.Labels, m.Labels = map[string]*profile.Tally{}, map[string]*profile.Throughput{}
	for _, label := range m.capped(labels, maxLabels, "labels") {
		if sum, t := m.mergeTallies(label, func(s *profile.Sums) *profile.Tally { return s.Labels[label] }); sum != nil {
			m.Sums.Labels[label], m.Labels[label] = sum, t
		}
	}
}

// mergeTallies gives rates over the time in which any rank had a request open.
func (m *merger) mergeTallies(name string, of func(*profile.Sums) *profile.Tally) (*profile.Tally, *profile.Throughput) {
	var sum profile.Tally
	var times []profile.Stretch
	found, sameLimits := false, true
	for _, r := range m.ranks {
		if t := of(r.Sums); t != nil {
			sameLimits = sameLimits && (!found || (t.TTFTLimit == sum.TTFTLimit && t.TPOTLimit == sum.TPOTLimit))
			sum.Merge(t)
			times, found = append(times, r.busyTimes(t.Wall)...), true
		}
	}
	if !found {
		return nil, nil
	}
	var sure bool
	sum.Wall, sure = union(times)
	sum.FirstTTFT, sum.FirstPrompt = 0, 0 // each rank had a first
	if !sameLimits {
		sum.Good, sum.TTFTLimit, sum.TPOTLimit = 0, 0, 0
		m.note("there is no goodput: the ranks had different limits")
	}
	t := sum.Throughput()
	if !sure {
		t.OutputTokensPerS, t.Goodput, m.unknown = nil, nil, append(m.unknown, name)
	}
	return &sum, &t
}

// busyTimes returns when some of a rank's requests, open for wall in all, can have been.
func (r *rank) busyTimes(wall int64) (times []profile.Stretch) {
	var all int64
	for _, s := range r.Sums.Busy {
		all += s.Covered
	}
	if all <= 0 {
		return []profile.Stretch{r.whole(wall)}
	}
	for _, s := range r.Sums.Busy {
		times = append(times, profile.Stretch{From: s.From + r.offset, To: s.To + r.offset, Covered: int64(float64(s.Covered) * (float64(wall) / float64(all)))})
	}
	return times
}
