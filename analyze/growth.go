package analyze

import "github.com/scope/scope/profile"

// growth returns how the troughs changed from from until now, or nil if there
// was too little work to tell.
func (t *troughs) growth(from, now int64) *profile.Growth {
	repeats := t.Work - t.Before
	if repeats < minRepeats || len(t.Buckets) == 0 {
		return nil
	}
	stoppedLongAgo := t.Buckets[len(t.Buckets)-1].At < from+(now-from)/4*3
	if stoppedLongAgo && !t.ByRequest && !t.WithTokens {
		return nil // Those phases were the program's set-up.
	}

	lows := t.lowsByPart()
	g := &profile.Growth{
		Unit:       "phase",
		Repeats:    repeats,
		Memory:     trend(lows, footprint),
		Retained:   trend(lows, retained),
		GPUMemory:  trend(lows, gpuMemory),
		Goroutines: trend(lows, goroutines),
	}
	if g.Memory == nil {
		return nil
	}
	if t.ByRequest {
		g.Unit = "request"
		g.OpenRequests = trend(lows, openRequests)
	}
	return g
}

// lowsByPart takes the first quarter of the work as warm-up, cuts the rest into
// equal parts, and returns the lowest readings of each. A part with no reading is nil.
func (t *troughs) lowsByPart() (lows [parts]*bucket) {
	warm := t.Before + (t.Work-t.Before)/4
	// The last bucket holds the shutdown, when a program may free everything.
	for _, b := range t.Buckets[:len(t.Buckets)-1] {
		if b.Work < warm || b.Work >= t.Work {
			continue
		}
		along := float64(b.Work-warm) / float64(t.Work-warm)
		i := min(max(int(along*parts), 0), parts-1)
		if lows[i] == nil {
			lows[i] = &b
		} else {
			lows[i].lower(b.Low)
		}
	}
	return lows
}

// trend returns the troughs of one figure, or nil unless every part has read it.
func trend(lows [parts]*bucket, figure int) *profile.Trend {
	var t profile.Trend
	for _, b := range lows {
		if b == nil || b.Low[figure] < 0 {
			return nil
		}
		t.Troughs = append(t.Troughs, b.Low[figure])
	}
	first, last := lows[0], lows[parts-1]
	rise := last.Low[figure] - first.Low[figure]
	t.PerRepeat = rise / float64(max(last.Work-first.Work, 1))
	t.PerS = rise / (float64(max(last.At-first.At, 1)) / 1e9)
	return &t
}
