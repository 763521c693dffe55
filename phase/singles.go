package phase

import "slices"

// Nearly all chunks are one answer token that follows another without a stall. For
// such a single token only its gap is noted as it arrives. The rest of the arithmetic
// is done for many of them at once, which is several times cheaper.

// addSingle notes one answer token, and reports false if it needs all of stream.add.
func (s *stream) addSingle(at int64) bool {
	gap := at - s.last
	g := &s.gaps
	if !s.inAnswer || gap < 0 || gap >= minStall || g.listed == len(g.latest) {
		return false
	}
	g.latest[g.listed] = gap
	g.listed++
	s.singles++
	s.total.tokens++
	s.last = at
	return true
}

// settle does the arithmetic that addSingle put off. It must come before any other
// use of the stream.
func (s *stream) settle() {
	if s.singles == 0 {
		return
	}
	g := &s.gaps
	gaps := g.latest[g.listed-s.singles : g.listed]
	s.singles = 0
	s.total.chunks += int64(len(gaps))

	took := s.last - s.followed.last
	g.count += int64(len(gaps))
	g.sum += took
	g.longest = max(g.longest, slices.Max(gaps))
	g.trend.addSingles(s.followed.all.tokens, gaps, took)

	s.followed.addSingles(gaps, s.last)
	if s.afterReasoning != nil {
		s.afterReasoning.addSingles(gaps, s.last)
	}
}

// addSingles adds single tokens from position on, whose gaps took that long in all.
func (t *trend) addSingles(position int64, gaps []int64, took int64) {
	if took < shortestPoint {
		t.add(position, int64(len(gaps)), took)
		return
	}
	for i, gap := range gaps {
		t.add(position+int64(i), 1, gap)
	}
}

// addSingles adds single tokens that came after these gaps, the last of them at last.
func (g *segment) addSingles(gaps []int64, last int64) {
	if g.rush.chunks == g.all.chunks {
		var n, took int64
		for _, gap := range gaps {
			if gap > rushGap {
				break
			}
			n++
			took += gap
		}
		g.rush.chunks += n
		g.rush.tokens += n
		g.rushEnd += took
	}
	g.all.chunks += int64(len(gaps))
	g.all.tokens += int64(len(gaps))
	g.last = last
}
