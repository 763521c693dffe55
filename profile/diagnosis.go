package profile

// Diagnosis says what limited a run, and what else deserves attention.
type Diagnosis struct {
	Verdicts map[string]Verdict `json:"verdicts"` // What limited each group, and under "total" the whole run.
	Findings []Finding          `json:"findings"` // Other matters, the most severe first.
	Stalls   []Stall            `json:"stalls"`   // The worst token gaps, the longest first.
}

// A Verdict names what limited one group.
type Verdict struct {
	Cause    string     `json:"cause"`            // The identifier of the rule that explains most of the time.
	Summary  string     `json:"summary"`          // The cause in a few words.
	Detail   string     `json:"detail,omitempty"` // The evidence as a sentence.
	Evidence []Evidence `json:"evidence"`         // The figures behind it.
	Advice   string     `json:"advice,omitempty"` // What to do.
}

// Severity ranks findings. A healthy run has none above [Info].
type Severity string

// The severities of a finding.
const (
	Info     Severity = "info"     // worth knowing
	Warning  Severity = "warning"  // costs speed or memory now
	Critical Severity = "critical" // ended the run, or will
)

// A Finding is something that deserves attention.
type Finding struct {
	Rule     string     `json:"rule"`             // The rule's identifier.
	Severity Severity   `json:"severity"`         // How much it matters.
	Group    string     `json:"group"`            // The group that it is about, or "total".
	Summary  string     `json:"summary"`          // What was found.
	Evidence []Evidence `json:"evidence"`         // The figures behind it.
	Advice   string     `json:"advice,omitempty"` // What to do.
}

// A Stall is a gap between tokens far above its stream's usual gap.
type Stall struct {
	AtS      float64    `json:"at_s"`             // When the gap began, since the start of the run.
	GapMS    float64    `json:"gap_ms"`           // Its length.
	UsualMS  float64    `json:"usual_ms"`         // Its stream's mean gap until then.
	During   During     `json:"during"`           // What was measured meanwhile.
	Cause    string     `json:"cause"`            // The identifier of what filled it.
	Detail   string     `json:"detail,omitempty"` // The evidence as a sentence.
	Evidence []Evidence `json:"evidence"`         // The figures behind it.
}

// During is what was measured in a stall. The figures of the slow lane cover
// the half second or so around it.
type During struct {
	CPUMS          *float64 `json:"cpu_ms,omitzero"`           // CPU time of the main process.
	SystemMS       *float64 `json:"system_ms,omitzero"`        // Its time in the kernel.
	GCMS           *float64 `json:"gc_ms,omitzero"`            // CPU time of the Go collections that ended.
	MinorFaults    *int64   `json:"minor_faults,omitzero"`     // Page faults served from memory.
	MajorFaults    *int64   `json:"major_faults,omitzero"`     // Page faults that waited for storage.
	ReadBytes      *int64   `json:"read_bytes,omitzero"`       // Read from storage.
	SamplerGapMS   *float64 `json:"sampler_gap_ms,omitzero"`   // Time for which the sampler's ticks were overdue.
	ThrottledMS    *float64 `json:"throttled_ms,omitzero"`     // Time held back by the CPU quota (slow lane).
	RunQueueMS     *float64 `json:"run_queue_ms,omitzero"`     // Time that threads waited for a core (slow lane).
	OtherCPUMS     *float64 `json:"other_cpu_ms,omitzero"`     // CPU time of other processes (slow lane).
	GPUThrottledMS *float64 `json:"gpu_throttled_ms,omitzero"` // Time with a card slowed by heat or its brake.
	Phase          string   `json:"phase,omitempty"`           // The group that opened for the gap, and was closed before it.
	PhaseMS        *float64 `json:"phase_ms,omitzero"`         // That group's time in the gap.
}

// Evidence is one figure of run.json.
type Evidence struct {
	Path  string  `json:"path"`  // Where it stands, as a JSON Pointer.
	Value float64 `json:"value"` // The figure.
}
