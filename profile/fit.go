package profile

import "math"

// A Fit is a mergeable least-squares line through weighted points.
type Fit struct {
	Points int64   `json:"points"`
	Weight float64 `json:"weight"`
	MeanX  float64 `json:"mean_x"`
	MeanY  float64 `json:"mean_y"`
	// The sums of products about the means.
	XX float64 `json:"xx"`
	XY float64 `json:"xy"`
	YY float64 `json:"yy"`
}

// Merge adds the points of o. A single point is a Fit with no products.
func (f *Fit) Merge(o Fit) {
	if o.Weight <= 0 {
		return
	}
	total := f.Weight + o.Weight
	dx := o.MeanX - f.MeanX
	dy := o.MeanY - f.MeanY
	w := f.Weight * o.Weight / total
	// The conversions round each product. Without them some processors would fuse it
	// with the addition, and a replay there would differ from the live run.
	f.XX += o.XX + float64(dx*dx*w)
	f.XY += o.XY + float64(dx*dy*w)
	f.YY += o.YY + float64(dy*dy*w)
	f.MeanX += dx * o.Weight / total
	f.MeanY += dy * o.Weight / total
	f.Points += o.Points
	f.Weight = total
}

// line turns a Fit of nanoseconds against tokens into a Line, if it has enough
// points, far enough apart.
func (f *Fit) line(withIntercept bool) *Line {
	const (
		minPoints = 5
		minSpread = 4 // This is the standard deviation of the tokens.
	)
	if f.Points < minPoints || f.Weight <= 0 || f.XX < f.Weight*minSpread*minSpread {
		return nil
	}
	slope := f.XY / f.XX
	residual := max(f.YY-float64(slope*f.XY), 0) / float64(f.Points-2)
	// This turns nanoseconds a token into milliseconds for 1,000 tokens.
	const perThousand = 1000 / 1e6
	l := &Line{
		MSPer1000Tokens: slope * perThousand,
		ErrorMS:         math.Sqrt(residual/f.XX) * perThousand,
		SpreadTokens:    math.Sqrt(f.XX / f.Weight),
	}
	if withIntercept {
		fixed := (f.MeanY - float64(slope*f.MeanX)) / 1e6
		l.FixedMS = &fixed
	}
	return l
}

// A Line is a least-squares fit of a time against a number of tokens.
type Line struct {
	MSPer1000Tokens float64  `json:"ms_per_1000_tokens"` // The slope.
	ErrorMS         float64  `json:"error_ms"`           // The slope's standard error.
	SpreadTokens    float64  `json:"spread_tokens"`      // The standard deviation of the token counts that it rests on.
	FixedMS         *float64 `json:"fixed_ms,omitzero"`  // The time at no tokens.
}
