package merge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// mergeRequests merges all that the token timers saw.
func (m *merger) mergeRequests() {
	for _, r := range m.ranks {
		if r.Throughput != nil && r.Sums.Requests == nil {
			m.note("requests are left out where a rank's run.json has no sums")
		}
		m.addSlowest(r)
	}
	m.Sums.Requests, m.Throughput = m.mergeTallies("requests", func(s *profile.Sums) *profile.Tally { return s.Requests })
	m.Sums.Upstream, m.Upstream = m.mergeTallies("upstream", func(s *profile.Sums) *profile.Tally { return s.Upstream })
	m.mergeLabels()
	m.mergeAttrs()
}

// addSlowest offers a rank's slowest requests to the list, on the merged run's clock.
func (m *merger) addSlowest(r *rank) {
	for _, request := range r.Slowest {
		request.Start += r.offset
		request.End += r.offset
		if request.Chunks > 0 {
			request.First += r.offset
			request.Last += r.offset
		}
		// The IDs that scope gives are unique only within a rank.
		if request.Attrs.Get("rank") == "" {
			request.Attrs = request.Attrs.With("rank", r.name)
		}
		m.Slowest = heaviest.KeepSlowest(m.Slowest, &request, heaviest.Latency)
	}
}

// A picker returns one of a rank's tallies, or nil.
type picker func(*profile.Sums) *profile.Tally

// mergeTallies pools one tally of each rank. It returns nil if none has it.
func (m *merger) mergeTallies(name string, pick picker) (*profile.Tally, *profile.Throughput) {
	var sum *profile.Tally
	for _, r := range m.ranks {
		t := pick(r.Sums)
		if t == nil {
			continue
		}
		if sum == nil {
			sum = &profile.Tally{}
		}
		sum.Merge(t)
	}
	if sum == nil {
		return nil, nil
	}
	sure := m.correct(sum, pick)
	figures := sum.Throughput()
	if !sure {
		m.dropRates(name, &figures)
	}
	return sum, &figures
}

// correct mends those parts of a pooled tally that do not add up across ranks. It
// reports whether the time in which any rank had a request open is known.
func (m *merger) correct(sum *profile.Tally, pick picker) (sure bool) {
	var times []profile.Stretch
	var requests int64
	sameLimits := true
	for _, r := range m.ranks {
		t := pick(r.Sums)
		if t == nil {
			continue
		}
		times = append(times, r.busyTimes(t.Wall)...)
		requests += outcomes.Ended(t)
		sameLimits = sameLimits && t.TTFTLimit == sum.TTFTLimit && t.TPOTLimit == sum.TPOTLimit
	}
	if !sameLimits {
		sum.Good, sum.TTFTLimit, sum.TPOTLimit = 0, 0, 0
		m.note("there is no goodput: the ranks had different limits")
	}
	// Each rank had a first request, and warmed up at a time that was not kept.
	sum.FirstTTFT, sum.FirstPrompt = 0, 0
	sum.WarmupWall = 0

	if requests != outcomes.Ended(sum) {
		// A full table has moved requests to "(other)", so the ranks' times are of
		// other requests than the sum's. No part can have taken longer than the whole.
		if m.Sums.Requests != nil {
			sum.Wall = min(sum.Wall, m.Sums.Requests.Wall)
		}
		return false
	}
	sum.Wall, sure = interval.Union(times)
	return sure
}

func (m *merger) dropRates(name string, t *profile.Throughput) {
	t.OutputTokensPerS = nil
	t.Goodput = nil
	m.unknown = append(m.unknown, name)
}

func (m *merger) mergeLabels() {
	for _, r := range m.ranks {
		m.Sums.Labels = heaviest.Merge(m.Sums.Labels, r.Sums.Labels)
	}
	m.Labels = m.finishTable("", m.Sums.Labels, func(s *profile.Sums) heaviest.Table { return s.Labels })
}

func (m *merger) mergeAttrs() {
	for _, r := range m.ranks {
		var dropped bool
		m.Sums.Attrs, dropped = heaviest.MergeAttrs(m.Sums.Attrs, r.Sums.Attrs)
		if dropped {
			m.note(fmt.Sprintf("the ranks have more than %d attributes between them, and only the first have figures", heaviest.MaxKeys))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.Sums.Attrs)) {
		if m.Attrs == nil {
			m.Attrs = map[string]map[string]*profile.Throughput{}
		}
		m.Attrs[key] = m.finishTable(key+"=", m.Sums.Attrs[key], func(s *profile.Sums) heaviest.Table { return s.Attrs[key] })
	}
}

// finishTable corrects a pooled table, of labels or of an attribute's values, and
// returns its figures. prefix goes before a value in a note.
func (m *merger) finishTable(prefix string, table heaviest.Table, of func(*profile.Sums) heaviest.Table) map[string]*profile.Throughput {
	heaviest.Trim(table, heaviest.MaxValues)
	var unsure []string
	for _, value := range slices.Sorted(maps.Keys(table)) {
		if !m.correct(table[value], func(s *profile.Sums) *profile.Tally { return of(s)[value] }) {
			unsure = append(unsure, value)
		}
	}
	figures := heaviest.Throughputs(table, m.Sums.Requests)
	for _, value := range unsure {
		m.dropRates(prefix+value, figures[value])
	}
	return figures
}

// leaveOutWarmups corrects the figures of the total that set the measured requests'
// tokens against something that warm-ups also used: time, and energy.
func (m *merger) leaveOutWarmups() {
	if m.Throughput == nil || m.Total.Tokens == nil {
		return
	}
	var longest int64
	for _, r := range m.ranks {
		if r.Sums.Requests != nil {
			longest = max(longest, r.Sums.Requests.WarmupWall)
		}
	}
	if seconds(longest) > 0.02*m.Total.WallS {
		m.Total.TokensPerS = nil
		m.note("the total has no tokens_per_s, since it is not known when the ranks warmed up; throughput.output_tokens_per_s leaves warm-ups out")
	}

	tokens := float64(*m.Total.Tokens)
	for _, card := range m.Total.GPUs {
		if card.JoulesPerToken != nil && m.Throughput.WarmupTokens != nil {
			*card.JoulesPerToken *= tokens / (tokens + float64(*m.Throughput.WarmupTokens))
		}
	}
}
