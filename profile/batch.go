package profile

// A Batch holds what is too bulky for every tick, since the batch before.
type Batch struct {
	// Phases are listed phases that began or ended, by position in the list.
	Phases map[int]Phase `json:"phases,omitempty"`
	// Durations are those of the phases that ended, by group.
	Durations map[string]*Sketch `json:"durations,omitempty"`
	Requests  *Tally             `json:"requests,omitzero"`
	Labels    map[string]*Tally  `json:"labels,omitempty"`
	Upstream  *Tally             `json:"upstream,omitzero"`
	// Listed are those of the run's first requests that ended.
	Listed []Request `json:"listed,omitempty"`
	// Gaps are the worst stalls.
	Gaps []Gap `json:"gaps,omitempty"`
}

// A Gap is a time between two chunks far above its stream's usual one.
type Gap struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Usual int64 `json:"usual"`
}
