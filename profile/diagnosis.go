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
	Cause    string     `json:"cause"`            // The identifier of what filled it.
	Detail   string     `json:"detail,omitempty"` // The evidence as a sentence.
	Evidence []Evidence `json:"evidence"`         // The figures behind it.
}

// Evidence is one figure of run.json.
type Evidence struct {
	Path  string  `json:"path"`  // Where it stands, as a JSON Pointer.
	Value float64 `json:"value"` // The figure.
}
