package profile

// A Process is what one process of the tree used by itself, without its children.
type Process struct {
	PID          int      `json:"pid"`                     // Its process id.
	Name         string   `json:"name"`                    // The kernel's name for it when it was last seen, of at most 15 bytes.
	Rank         *int64   `json:"rank,omitzero"`           // Its rank in a job of several, from the environment that its launcher gave it.
	RSSPeakBytes *int64   `json:"rss_peak_bytes,omitzero"` // Its most resident memory during the run.
	CPUS         *float64 `json:"cpu_s,omitzero"`          // Its user and system time during the run, up to when it was last seen.
}
