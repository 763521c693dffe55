package phase

import "github.com/scope/scope/profile"

// A stream is the arithmetic of one request's chunks.
type stream struct {
	start, first, last int64
	firstAnswer        int64
	answered           bool
	admitted           int64
	wasAdmitted        bool

	chunks       int64
	firstTokens  int64 // in the first chunk
	chunkTokens  int64
	engineTokens int64
	prompt       int64

	// Gaps wait here, since only the end tells whether they count.
	gaps profile.Sketch
	fit  profile.Fit // of the time per token against position

	stalls, stalled int64       // how many, and for how long
	outliers        int64       // time in the stalls that are left out of the usual gap
	expected        int64       // the usual gap of earlier requests, or 0
	worst           profile.Gap // since the recorder last took it
}

func (s *stream) chunk(now, n int64, answer bool) {
	// Goroutines that share a timer can arrive out of order.
	now = max(now, s.last)
	if s.chunks == 0 {
		s.first, s.firstTokens = now, n
	} else {
		s.gaps.Add(now - s.last)
		if gap := now - s.last; gap < minStall || !s.stall(now, gap) {
			s.addPoint(gap, n)
		}
	}
	if answer && !s.answered {
		s.answered, s.firstAnswer = true, now
	}
	s.last = now
	s.chunks++
	s.chunkTokens += n
}

// singles is chunk for a series of single answer tokens, with less work for each.
func (s *stream) singles(times []int64) {
	if len(times) > 0 && !s.answered {
		s.chunk(times[0], 1, true)
		times = times[1:]
	}
	if len(times) == 0 {
		return
	}
	last := s.last
	if times[len(times)-1]-last >= minStall { // there is time for a closer look
		for _, now := range times {
			s.chunk(now, 1, true)
		}
		return
	}
	for i, now := range times {
		now = max(now, last)
		times[i], last = now-last, now
	}
	s.gaps.Add(times...)
	s.addPoint(last-s.last, int64(len(times)))
	s.last = last
	s.chunks += int64(len(times))
	s.chunkTokens += int64(len(times))
}

// addPoint fits the next n tokens, which took that long, as one point.
func (s *stream) addPoint(took, n int64) {
	w := float64(n)
	s.fit.Merge(profile.Fit{Points: 1, Weight: w, MeanX: float64(s.chunkTokens) + (w-1)/2, MeanY: float64(took) / w})
}

// A stall is stallFactor times the usual gap, and minStall more. Less than
// that is not felt, and is within a scheduler's ordinary delays.
const (
	stallFactor = 5
	minStall    = 50e6
)

// usual is the mean gap so far or, for the first few, that of earlier requests.
// A median would make every gap between bursts of buffered tokens a stall.
func (s *stream) usual() int64 {
	const enough = 8
	if s.chunks <= enough {
		return s.expected
	}
	return max((s.last-s.first-s.outliers)/(s.chunks-1), 1)
}

// stall reports whether the gap that ends now is one, and counts it.
func (s *stream) stall(now, gap int64) bool {
	usual := s.usual()
	if usual == 0 || gap < stallFactor*usual || gap-usual < minStall {
		return false
	}
	s.stalls++
	s.stalled += gap
	if gap > 4*stallFactor*usual { // or it would hide the next ones
		s.outliers += gap - usual
	}
	if gap > s.worst.To-s.worst.From {
		s.worst = profile.Gap{From: s.last, To: now, Usual: usual}
	}
	return true
}

func (s *stream) tokens() int64 {
	if s.engineTokens > 0 {
		return s.engineTokens
	}
	return s.chunkTokens
}

func (s *stream) tpot() (int64, bool) {
	later := s.tokens() - s.firstTokens
	return (s.last - s.first) / max(later, 1), s.chunks > 1 && later > 0
}

func (s *stream) addUsage(t *profile.Tally) {
	t.PromptTokens += s.prompt
	if s.engineTokens > 0 {
		t.ByEngine++
	} else if s.chunkTokens > 0 {
		t.ByChunks++
	}
}

// addTimings adds nothing for a reply that was not streamed: when its first
// token was ready is not known.
func (s *stream) addTimings(t *profile.Tally) {
	if s.chunks == 0 {
		return
	}
	t.Chunks += s.chunks
	t.ChunkTokens += s.tokens()
	t.TTFT.Add(s.first - s.start)
	if s.wasAdmitted && s.admitted <= s.first {
		t.Queue.Add(s.admitted - s.start)
		t.Prefill.Add(s.first - s.admitted)
	}
	if s.answered {
		t.TTFO.Add(s.firstAnswer - s.start)
	}
	if s.prompt > 0 {
		t.TTFTFit.Merge(profile.Fit{Points: 1, Weight: 1, MeanX: float64(s.prompt), MeanY: float64(s.first - s.start)})
	}
	t.ITL.Merge(&s.gaps)
	t.Stalls += s.stalls
	t.StallTime += float64(s.stalled)
	// Only the slope within a request counts: requests differ for other reasons.
	t.GapFit.Merge(profile.Fit{Points: max(s.fit.Points-1, 0), Weight: s.fit.Weight, XX: s.fit.XX, XY: s.fit.XY, YY: s.fit.YY})
	if tpot, ok := s.tpot(); ok {
		t.TPOT.Add(tpot)
		t.DecodeTokens += s.tokens() - s.firstTokens
		t.DecodeTime += float64(s.last - s.first)
	}
}
