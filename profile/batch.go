package profile

// A Batch holds what is too bulky for every tick, since the batch before.
type Batch struct {
	// Phases are listed phases that began or ended, by position in the list.
	Phases map[int]Phase `json:"phases,omitempty"`
	// Durations are those of the phases that ended, by group.
	Durations map[string]*Sketch `json:"durations,omitempty"`
	// Requests adds up every request but a gateway's upstream calls.
	Requests *Tally `json:"requests,omitzero"`
	// Labels adds up the requests that ended, by label.
	Labels map[string]*Tally `json:"labels,omitempty"`
	// Attrs does the same by the key of an attribute, and then by its value.
	Attrs map[string]map[string]*Tally `json:"attrs,omitempty"`
	// Upstream adds up the upstream calls that ended.
	Upstream *Tally `json:"upstream,omitzero"`
	// Listed are the requests that ended, upstream calls and warm-ups included, in
	// the order of their ends. Under a flood they are the failed, the slowest and
	// a uniform sample of the rest. In scope.recording/1 they are the run's first 1,000.
	Listed []Request `json:"listed,omitempty"`
	// Unlisted counts the requests that ended and are not in Listed.
	Unlisted int64 `json:"unlisted,omitzero"`
	// Loads are the changes in the time and tokens at each level of concurrency.
	Loads []Load `json:"loads,omitempty"`
	// Gaps are the worst stalls.
	Gaps []Gap `json:"gaps,omitempty"`
}

// A Load is the mergeable form of a [Level]. In a batch it is a change, which is
// negative if earlier time has turned out to belong to another level.
type Load struct {
	// Level is 0 to 7 for 1 to 8 open requests, and then rises by one for each doubling.
	Level int `json:"level,omitzero"`
	// Wall is the time at this level in nanoseconds, and Busy the sum of every
	// request's part in it.
	Wall   float64 `json:"wall,omitzero"`
	Busy   float64 `json:"busy,omitzero"`
	Tokens float64 `json:"tokens,omitzero"`
}

// A Gap is a time between two chunks far above its stream's usual one. From and
// To are nanoseconds since the start of the run, and Usual is in nanoseconds.
type Gap struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Usual int64 `json:"usual"`
}
