package phase

import "github.com/scope/scope/profile"

// A stream is the arithmetic of one request's chunks.
type stream struct {
	start, first, last int64
	firstAnswer        int64
	answered           bool

	chunks       int64
	firstTokens  int64 // in the first chunk
	chunkTokens  int64
	engineTokens int64
	prompt       int64

	// Gaps wait here, since only the end tells whether they count.
	gaps profile.Sketch
}

func (s *stream) chunk(now, n int64, answer bool) {
	// Goroutines that share a timer can arrive out of order.
	now = max(now, s.last)
	if s.chunks == 0 {
		s.first, s.firstTokens = now, n
	} else {
		s.gaps.Add(now - s.last)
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
	last := s.last
	for i, now := range times {
		now = max(now, last)
		times[i], last = now-last, now
	}
	s.gaps.Add(times...)
	s.last = last
	s.chunks += int64(len(times))
	s.chunkTokens += int64(len(times))
}

func (s *stream) tokens() int64 {
	if s.engineTokens > 0 {
		return s.engineTokens
	}
	return s.chunkTokens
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
	if s.answered {
		t.TTFO.Add(s.firstAnswer - s.start)
	}
	t.ITL.Merge(&s.gaps)
	if later := s.tokens() - s.firstTokens; s.chunks > 1 && later > 0 {
		t.TPOT.Add((s.last - s.first) / later)
		t.DecodeTokens += later
		t.DecodeTime += float64(s.last - s.first)
	}
}
