package phase

import "math"

// lock takes mu, with spans brought up to date.
func (r *Recorder) lock() {
	r.mu.Lock()
	if r.hot.backlog.Load() {
		r.replay()
	}
}

// replay applies the logs of hot groups. It needs mu.
func (r *Recorder) replay() {
	h := &r.hot
	// All are cut at one moment, or a later event could come before an earlier one.
	for i := range h.shards {
		h.shards[i].mu.Lock()
	}
	h.backlog.Store(false)
	var taken [maxShards]*eventLog
	logs, events := taken[:0], 0
	for i := range h.shards {
		s := &h.shards[i]
		if s.log.n > 0 {
			logs, events = append(logs, s.log), events+s.log.n
			s.log, s.spare = s.spare, s.log
		}
		s.mu.Unlock()
	}
	for _, log := range logs {
		if !r.spans.stopped {
			r.spans.addUp(log.events[:log.n])
		}
		log.events[log.n].at, log.n = math.MaxInt64, 0
	}
	if !r.spans.stopped {
		r.spans.interleave(logs, events)
	}
}

// addUp applies what needs no order.
func (s *spans) addUp(events []event) {
	var lengths [64]int64
	for i := 0; i < len(events); {
		g, n := events[i].group, 0
		var begun, tokens int64
		for ; i < len(events) && events[i].group == g && n < len(lengths); i++ {
			e := &events[i]
			lengths[n] = e.length
			n, begun, tokens = n+int(one(e.change < 0)), begun+one(e.change > 0), tokens+e.tokens
		}
		s.touch(g)
		g.Begun, g.Tokens = g.Begun+begun, g.Tokens+tokens
		g.durations.Add(lengths[:n]...)
	}
}

// interleave is advance, touch and the opening or closing of a group, for each
// event in the order of time. It multiplies where they branch, since which
// event comes next cannot be predicted.
func (s *spans) interleave(logs []*eventLog, events int) {
	var next [maxShards]int
	now, overlap, openGroups := s.now, s.overlap, s.openGroups
	for range events {
		first, at := 0, logs[0].events[next[0]].at
		for i := 1; i < len(logs); i++ {
			other := logs[i].events[next[i]].at
			first, at = first+(i-first)*int(one(other < at)), min(at, other)
		}
		e := &logs[first].events[next[first]]
		next[first]++

		step := max(at-now, 0)
		now, overlap = now+step, overlap+step*one(openGroups > 1)
		g := e.group
		was, since := one(g.Open > 0), now-g.at
		g.Wall, g.Busy, g.Overlap = g.Wall+since*was, g.Busy+since*g.Open, g.Overlap+(overlap-g.overlapAt)*was
		g.at, g.overlapAt, g.Open = now, overlap, g.Open+e.change
		is := one(g.Open > 0)
		g.Since, g.Until, openGroups = max(g.Since, now*(is&^was)), max(g.Until, now*(was&^is)), openGroups+is-was
		g.edged = g.edged && is == 1
	}
	s.now, s.overlap, s.openGroups = now, overlap, openGroups
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
